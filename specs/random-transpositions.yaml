# Shuffle n cards by swapping two chosen at random, which may be the same card.
name: Shuffling by random transpositions
params: {n: 5}
chain:
  kind: moves
  integers: {s: {permutation: n}}
  moves:
    - for: {j: [0, n - 1], k: [0, n - 1]}
      to: {"s[j]": "s[k]", "s[k]": "s[j]"}  # assignments are simultaneous
      prob: 1/n^2
observe:
  fixed_points: sum(s[k] == k for k in range(n))
expect:
  chain.states: {equals: factorial(n)}
  gap.truth: {equals: 2/n}
  observe.fixed_points.mean: {equals: 1}
