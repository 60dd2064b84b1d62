# The reaction network 0 -> A -> B -> 0: infinite, in continuous time, and not reversible.
name: Reaction network 0 -> A -> B -> 0
params: {k0: 2, k1: 1.5, k2: 1}
chain:
  kind: moves
  time: continuous
  integers: {a: [0, inf], b: [0, inf]}
  moves:
    - {to: {a: a + 1}, rate: k0}
    - {to: {a: a - 1, b: b + 1}, rate: k1 * a}
    - {to: {b: b - 1}, rate: k2 * b}
  # A product of Poisson laws. It is verified, not trusted.
  stationary: (k0/k1)^a * (k0/k2)^b / (factorial(a) * factorial(b))
start: [0, 0]
observe: {A: a, B: b}
expect:
  chain.reversible: {equals: false}
  observe.A.mean: {equals: k0/k1, rel: 0.0001}
  observe.B.variance: {equals: k0/k2, rel: 0.0001}
