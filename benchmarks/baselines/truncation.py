"""The tandem queue's means and mixing times from a truncation, as one would write it in SciPy. It proves nothing.

The box is the least that gives the mean to 1e-8, which is how close mcbound's proved ends are.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import expm_multiply, spsolve

SHAPE = (34, 56)
a, b = np.indices(SHAPE).reshape(2, -1)
rates = 0
for da, db, rate in ((1, 0, 1.0), (-1, 1, 2.0), (0, -1, 1.5)):
    rows = np.flatnonzero((a + da >= 0) & (a + da < SHAPE[0]) & (b + db >= 0) & (b + db < SHAPE[1]))
    rates = rates + coo_array((np.full(len(rows), rate), (rows, rows + da * SHAPE[1] + db)), shape=(len(a), len(a)))
forward = (rates - diags_array(rates.sum(axis=1))).T.tocsc()
pi = np.append(1.0, spsolve(forward[1:, 1:], -forward[1:, [0]].toarray().ravel()))
pi /= pi.sum()
start = np.eye(1, len(a))[0]


def distance(time):
    return np.abs(expm_multiply(forward * time, start) - pi).sum() / 2


def mixing_time(epsilon):
    late = 1.0
    while distance(late) > epsilon:
        late *= 2
    return brentq(lambda time: distance(time) - epsilon, late / 2, late, rtol=1e-8)


figures = pi @ (a + b), pi @ (a + b > 10), mixing_time(0.25), mixing_time(0.01)
print(figures[-1])
