# Two urns of n balls each swap a ball; x counts the red balls in the first.
name: Bernoulli-Laplace urns
params: {n: 20}  # n balls are red, and n white
chain:
  kind: birth-death
  states: [0, n]
  up: (1 - x/n)^2
  down: (x/n)^2
start: 0
observe: {red: x}
expect:
  gap.truth: {equals: 2/n}
  observe.red.variance: {equals: n^2 / (4 * (2*n - 1))}  # hypergeometric
