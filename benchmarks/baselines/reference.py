"""A birth-death chain's gap, or its mixing time from the top, to many digits. Usage: gap|mixing FILE"""

import json
import sys
from pathlib import Path

import numpy as np
from mpmath import mp, mpf

mp.dps = 80
ONE = 2**128


def gap(up, down):
    """Bisect on the Jacobi matrix that holds the nonzero spectrum: its pivots are positive below the gap."""

    def below_gap(t):
        pivot = up[0] + down[0] - t
        for k in range(1, len(up)):
            if pivot <= 0:
                return False
            pivot = up[k] + down[k] - t - up[k] * down[k - 1] / pivot
        return pivot > 0

    low, high = mpf("1e-60"), mpf(2)
    for _ in range(64):
        middle = mp.sqrt(low * high)
        low, high = (middle, high) if below_gap(middle) else (low, middle)
    return float(low)


def mixing(up, down):
    """Step the law in 128-bit fixed point, which loses no mass."""
    target = np.cumprod([mpf(1), *(a / b for a, b in zip(up, down, strict=True))])
    pi, up, down = (np.array([int(x * ONE) for x in xs], object) for xs in (target / sum(target), up, down))
    law, steps = np.array([0] * len(up) + [ONE], object), 0
    while np.minimum(law, pi).sum() <= 3 * ONE // 4:
        flow = (law[:-1] * up - law[1:] * down) >> 128
        law[:-1] -= flow
        law[1:] += flow
        steps += 1
    return steps


question, file = sys.argv[1:]
rates = ([mpf(rate) for rate in row] for row in json.loads(Path(file).read_text()))
print({"gap": gap, "mixing": mixing}[question](*rates))
