"""Gibbs updates of an Ising torus, as a hand-written numba loop. Prints the mean product of neighbouring spins.

Usage: SIDE BETA STEPS THIN
"""

import sys

import numba
import numpy as np


@numba.njit
def update(spins, neighbours, beta, steps):
    for _ in range(steps):
        i = int(np.random.random() * len(spins))
        field = 0
        for j in neighbours[i]:
            field += spins[j]
        spins[i] = 2 * (np.random.random() * (1 + np.exp(-2 * beta * field)) < 1) - 1


side, beta, steps, thin = int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
grid = np.arange(side * side).reshape(side, side)
neighbours = np.column_stack([np.roll(grid, by, axis).ravel() for axis in (0, 1) for by in (-1, 1)])
spins, products = np.ones(side * side, dtype=np.int64), []
for _ in range(steps // thin):
    update(spins, neighbours, beta, thin)
    products.append(np.mean(spins * spins[neighbours[:, 0]]))
print(np.mean(products))
