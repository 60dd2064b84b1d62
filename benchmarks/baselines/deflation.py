"""The gap of the lazy walk on a hypercube, by deflated Lanczos. Usage: DIMENSION"""

import sys

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

d = int(sys.argv[1])
n = 2**d
heads = (np.arange(n, dtype=np.int32)[:, None] ^ (1 << np.arange(d, dtype=np.int32))).ravel()
moves = sparse.csr_array((np.full(n * d, 0.5 / d), heads, d * np.arange(n + 1)))
deflated = LinearOperator((n, n), lambda f: f / 2 + moves @ f - f.mean(), dtype=float)
start = np.random.default_rng(0).random(n)
print(1 - eigsh(deflated, k=1, which="LA", v0=start, return_eigenvectors=False)[0])
