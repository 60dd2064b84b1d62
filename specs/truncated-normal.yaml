# Random-walk Metropolis for a normal target cut to [-M, M] (Rosenthal's example 5.4).
name: Metropolis for a truncated normal
params: {M: 2}
chain:
  kind: metropolis
  reals: {x: [-M, M]}
  log_target: -x^2/2     # unnormalised
  proposal: {normal: 1}  # its standard deviation
paths: linear
start: {weight: 1}       # uniform
expect:
  # No closed form: a dense eigensolver on 1,500 cells gives 0.26543 at M = 2.
  gap.truth: {min: 0.2654 if M == 2 else 0, max: 0.2655 if M == 2 else 1}
  chain.reversible: {equals: true}
