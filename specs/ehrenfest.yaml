# The Ehrenfest urn: one of n balls, chosen at random, changes sides.
name: Ehrenfest urn
params: {n: 50}  # `mcbound sweep --over n=50,200,800` shows the cutoff
chain:
  kind: birth-death
  states: [0, n]
  up: (n - x)/n
  down: x/n
  lazy: 1/2  # without it the period is 2
observe: {balls: x}
expect:
  gap.truth: {equals: 1/n}
  observe.balls.mean: {equals: n/2}
  observe.balls.variance: {equals: n/4}
  observe.balls.autocorrelation_time: {equals: 2*n - 1}
