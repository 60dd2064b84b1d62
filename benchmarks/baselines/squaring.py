"""A birth-death chain's worst-start mixing time, by dense squaring and bisection. Usage: STATES UP DOWN"""

import sys

import numpy as np

n, up, down = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
kernel = up * np.eye(n, k=1) + down * np.eye(n, k=-1)
kernel += np.diag(1 - kernel.sum(axis=1))
pi = (up / down) ** np.arange(n)
pi /= pi.sum()


def product(a, b):
    result = a @ b
    result[result < 1e-150] = 0  # Subnormal numbers would slow the next product.
    return result


def mixed(power):
    return np.abs(power - pi).sum(axis=1).max() / 2 < 0.25


powers = [kernel]
while not mixed(square := product(powers[-1], powers[-1])):
    powers.append(square)
current = powers.pop()
steps = 2 ** len(powers)
while powers:
    trial = product(current, powers.pop())
    if not mixed(trial):
        current, steps = trial, steps + 2 ** len(powers)
print(steps + 1)
