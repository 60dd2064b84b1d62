# Random-walk Metropolis for a normal target on the whole line, the case that Rosenthal leaves open.
name: Metropolis for a normal
params: {s: 1}
chain:
  kind: metropolis
  reals: {x: [-inf, inf]}
  log_target: -x^2/2     # unnormalised
  proposal: {normal: s}  # its standard deviation
start: 3
observe: {x: x}
expect:
  # The acceptance rate is (2/pi) arctan(2/s). The gap has no closed form.
  acceptance: {min: 0.7047 if s == 1 else 0, max: 0.7049 if s == 1 else 1}
  gap.truth: {min: 0.2018 if s == 1 else 0, max: 0.2019 if s == 1 else 1}
  gap.lower: {min: 0.192 if s == 1 else 0}
  observe.x.variance: {equals: 1, rel: 0.001}
