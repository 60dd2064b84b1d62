# The M/M/c queue: Poisson arrivals, and c servers with exponential service times.
name: M/M/c queue
params: {lambda: 4, mu: 1, c: 5}
chain:
  kind: birth-death
  time: continuous  # up and down are rates, and steps are times
  up: lambda
  down: mu * min(x, c)
start: 0
observe:
  customers: x
  busy: min(x, c)
expect:
  observe.busy.mean: {equals: lambda/mu, rel: 0.0001}
  # The edge of the essential spectrum, which is the gap in heavy traffic.
  gap.lower: {max: (sqrt(c * mu) - sqrt(lambda))^2}
