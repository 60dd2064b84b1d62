# Metropolis for a geometric target on the quarter plane (Rosenthal's example 5.3).
name: Metropolis on the quarter plane
params: {rho: 0.5}
chain:
  kind: metropolis
  integers: {i: [0, inf], j: [0, inf]}
  target: rho^(i + j)  # unnormalised
  proposal: neighbour  # one coordinate, one step up or down
paths: coordinate-symmetric
start: [0, 0]
expect:
  gap.truth: {equals: (1 - sqrt(rho))^2 / 4, rel: 0.005}
  bounds.eta.constant: {equals: 8/(1 - rho), rel: 0.001}
  bounds.K.constant: {equals: inf}
  bounds.kappa.constant: {equals: inf}
  chain.holding: {equals: (1 - rho)/2}
