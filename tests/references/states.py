"""States near and far, the cells that hold them, and values there by mpmath."""

from fractions import Fraction

import mpmath
import numpy as np

NAMES = ("i", "j")


def value_at(text, point):
    names = {name: getattr(mpmath, name) for name in ("sqrt", "log", "exp")} | {"lgamma": mpmath.loggamma}
    return eval(text.replace("^", "**"), names | dict(zip(NAMES, map(mpmath.mpf, point), strict=True)))


@np.errstate(all="ignore")
def cells_around(rng, cells, states, cuts=(1, 8, 30)):
    """For each state, a cell that holds it, after random cuts. Fails if the cuts lose a state."""

    def holds(cells, k, x):
        (p, q), (r, s) = cells.basis[..., k].astype(int).tolist()
        u, v = (c - int(o) for c, o in zip(x, cells.origin[:, k], strict=True))
        a, b = (s * u - q * v) * (p * s - q * r), (p * v - r * u) * (p * s - q * r)
        within = all(
            lo <= n <= hi for lo, n, hi in zip(cells.lo[:, k].tolist(), (a, b), cells.hi[:, k].tolist(), strict=True)
        )
        return within and float(cells.ratio_lo[1, k]) <= Fraction(b, a) <= float(cells.ratio_hi[1, k])

    found = cells[[next(k for k in range(len(cells)) if holds(cells, k, x)) for x in states]]
    for _ in range(rng.choice(cuts)):
        halves, size = found.halves(rng.randrange(3)), len(states)
        found = halves[[next(k for k in (n, n + size) if holds(halves, k, x)) for n, x in enumerate(states)]]
    return found


def random_states(rng, box):
    sizes = [0, 1, 2, 9, 50, 1000, 10**6, 10**12, 10**20]
    states = []
    while len(states) < 25:
        t, g = rng.choice(sizes), rng.choice([(1, 0), (0, 1), (1, 1), (3, -2), (rng.random(), rng.random())])
        x = [int(t * by * way) + rng.randint(-4, 4) for way in [rng.choice([-1, 1])] for by in g]
        states += [x] * all(lo + 1 <= c <= hi - 1 for lo, c, hi in zip(box.lo, x, box.hi, strict=True))
    return states
