# A walk on a star with infinitely many leaves (Rosenthal's example 5.2).
name: Walk on an infinite star
chain:
  kind: star
  weight: 2^(-i - 1)  # P(0, i), for the leaves i = 1, 2, ...
  back: 1/2           # P(i, 0)
paths: hub
start: 0
truncations: [10, 100, 1000]
expect:
  gap.truth: {equals: 1/2}
  bounds.eta.constant: {equals: 2, rel: 0.001}
  bounds.K.constant: {equals: 3, rel: 0.001}  # the paper shows K <= 4
  bounds.kappa.constant: {equals: inf}
