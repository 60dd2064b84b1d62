"""Random-walk Metropolis for a logistic regression, as a plain NumPy loop. Prints the mean of the first coefficient.

Usage: DATA STEPS
"""

import sys

import numpy as np

data, steps = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), int(sys.argv[2])
X, y, rng = data[:, :-1], data[:, -1], np.random.default_rng(0)


def log_target(b):
    eta = X @ b
    return y @ eta - np.logaddexp(0, eta).sum() - b @ b / 50


b = np.zeros(X.shape[1])
level, kept = log_target(b), []
for step in range(steps):
    offer = b + 0.2 * rng.standard_normal(len(b))
    if np.log(rng.random()) < (offered := log_target(offer)) - level:
        b, level = offer, offered
    if step % 100 == 99:
        kept.append(b[0])
print(np.mean(kept))
