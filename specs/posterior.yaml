# A posterior with data: the log rate of Poisson counts, under a normal prior.
name: Posterior of a Poisson log rate
params:
  y: [4, 1, 3, 6, 2, 3, 5, 2, 0, 4]  # made-up counts; for a file, {file: counts.csv, column: y}
  s: 0.4
chain:
  kind: metropolis
  reals: {x: [-inf, inf]}
  log_target: sum(v*x - exp(x) for v in y) - x^2/8
  proposal: {normal: s}
start: 0
observe: {rate: exp(x)}
expect:
  # Integrating the slope of the log posterior gives sum(y) = n E(rate) + E(x)/4, and E(x) is near 1.07.
  observe.rate.mean: {equals: (sum(v for v in y) - 1.07/4) / len(y), rel: 0.001}
  gap.lower: {min: 0.3 if s == 0.4 else 0}
  mixing.1.bound: {max: 40 if s == 0.4 else inf}
