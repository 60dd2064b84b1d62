# The random walk on a graph, here Petersen's.
name: Random walk on the Petersen graph
chain:
  kind: graph
  # Each edge is [u, v] or [u, v, weight]. For a large graph, use `file: edges.txt`.
  edges: [[a, b], [b, c], [c, d], [d, e], [e, a],
          [a, A], [b, B], [c, C], [d, D], [e, E],
          [A, C], [C, E], [E, B], [B, D], [D, A]]
paths: geodesic
expect:
  # The eigenvalues are 1, 1/3 and -2/3.
  gap.truth: {equals: 2/3}
  beta.truth: {equals: 2/3}
  # Each directed edge carries one path of length 1 and four of length 2.
  bounds.K.constant: {equals: 30 * (1 + 4 * 2) / 10^2}
