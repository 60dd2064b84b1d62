# A geometric birth-death chain on 0, 1, 2, ... (Rosenthal's example 5.1).
name: Geometric birth-death chain
params: {b: 0.3, c: 0.2}  # try --set b=0.4
chain:
  kind: birth-death
  up: c    # P(x, x + 1), a formula in x
  down: b  # P(x, x - 1); what is left over stays put
paths: linear
start: 0
truncations: [10, 100, 1000]
steps: [10, 100, 1000]
expect:  # what `mcbound check` requires
  gap.truth: {equals: (sqrt(b) - sqrt(c))^2, rel: 0.001}
  bounds.eta.constant: {equals: 1/(b - c), rel: 0.001}
  bounds.K.constant: {equals: inf}
  bounds.kappa.constant: {equals: inf}
