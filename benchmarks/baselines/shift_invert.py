"""The gap of the Metropolis chain on a square, by shift-invert Lanczos. Usage: SIDE"""

import sys

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

side, shift = int(sys.argv[1]), -1e-6
height = np.add.outer(np.arange(side), np.arange(side)).ravel()
log_target = -0.7 * height - np.log1p(height) / 10
line = sparse.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
tails, heads = sparse.kronsum(line, line).nonzero()
rise = log_target[heads] - log_target[tails]
leaving = np.bincount(tails, np.exp(np.minimum(rise, 0)) / 4)
form = sparse.diags_array(leaving) - sparse.csc_array((np.exp(-np.abs(rise) / 2) / 4, (tails, heads)))
factors = splu(
    sparse.csc_array(form - shift * sparse.eye_array(side**2)),
    permc_spec="MMD_AT_PLUS_A",
    diag_pivot_thresh=0,
    options={"SymmetricMode": True},
)
inverse = LinearOperator(form.shape, factors.solve, dtype=float)
start = np.random.default_rng(0).random(side**2)
print(eigsh(form, k=2, sigma=shift, OPinv=inverse, v0=start, return_eigenvectors=False).max())
