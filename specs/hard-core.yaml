# The hard-core lattice gas on a ring: no two neighbouring sites are both occupied.
name: Hard-core model on a ring
params:
  n: 10
  lambda: 1.5  # the fugacity
  # For the checks: ways[k] counts the arrangements of k particles.
  ways: "[n / (n - k) * binomial(n - k, k) for k in range(floor(n / 2) + 1)]"
chain:
  kind: gibbs
  integers: {s: {size: n, range: [0, 1]}}
  where: all(s[k] + s[(k + 1) % n] <= 1 for k in range(n))
  target: lambda^sum(s)
observe:
  particles: sum(s)
  empty: sum(s) == 0
expect:
  chain.states: {equals: sum(ways)}
  observe.empty.mean:
    equals: 1 / sum(ways[k] * lambda^k for k in range(len(ways)))
