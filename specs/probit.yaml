# A Bayesian probit regression, sampled with Langevin proposals. mcbound differentiates the target itself.
name: Probit regression
params:
  # Made-up data. For a file: X: {file: data.csv, columns: [x1, x2]} and y: {file: data.csv, column: y}.
  X: "[[(7*i % 13 - 6)/4, (5*i % 11 - 5)/3] for i in range(40)]"
  y: "[X[i][0] - X[i][1]/2 + (3*i % 7 - 3)/2 > 0 for i in range(40)]"
  step: 0.06
chain:
  kind: metropolis
  reals: {a: [-inf, inf], b: {size: 2, range: [-inf, inf]}}
  log_target: sum(log(Phi((2*y[i] - 1) * (a + dot(X[i], b)))) for i in range(len(y))) - (a^2 + dot(b, b))/50
  proposal: {langevin: step}
start: [0, 0, 0]
observe: {slope: "b[0]"}
expect:
  # The mean is by quadrature.
  observe.slope.mean: {equals: 0.9731, rel: 0.02}
