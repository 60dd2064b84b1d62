# Glauber dynamics on the proper colourings of a ring of n nodes with q colours.
name: Colourings of a ring
params:
  n: 5
  q: 4
  colourings: (q - 1)^n + (-1)^n * (q - 1)  # the chromatic polynomial, for the checks
chain:
  kind: gibbs
  integers: {c: {size: n, range: [1, q]}}
  where: all(c[k] != c[(k + 1) % n] for k in range(n))
  target: 1
observe:
  alike: c[0] == c[2]
expect:
  chain.states: {equals: colourings}
  observe.alike.mean:
    equals: (q - 1) * ((q - 1)^(n - 2) + (-1)^n * (q - 1)) / colourings
