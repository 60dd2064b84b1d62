# Shuffle n cards by swapping two neighbours.
name: Shuffling by adjacent transpositions
params: {n: 5}
chain:
  kind: moves
  integers: {s: {permutation: n}}
  moves:
    - for: {k: [0, n - 2]}
      to: {"s[k]": "s[k + 1]", "s[k + 1]": "s[k]"}
      prob: 1/n  # the 1/n left over stays put
expect:
  # The gap is that of a single card's walk.
  gap.truth: {equals: 2 * (1 - cos(pi / n)) / n}
