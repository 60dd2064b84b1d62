# Glauber dynamics for the Ising model on a ring of n spins.
name: Ising model on a ring
params: {n: 8, b: 0.3}  # b is the inverse temperature
chain:
  kind: gibbs  # each step redraws one spin, chosen at random
  integers: {s: {size: n, values: [-1, 1]}}
  log_target: b * sum(s[k] * s[(k + 1) % n] for k in range(n))
observe:
  magnetisation: sum(s) / n
  bond: s[0] * s[1]
expect:
  chain.states: {equals: 2^n}
  gap.truth: {equals: (1 - tanh(2 * b)) / n}
  observe.bond.mean: {equals: (tanh(b) + tanh(b)^(n - 1)) / (1 + tanh(b)^n)}
