"""Choose a Lyapunov function for a given box, by sampling drifts outside it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.formula.expr import add, call, var
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.models.countable.weight_ratios import valley_directions
from mcbound.numerics.arrays import Floats
from mcbound.numerics.logspace import log_sum_by
from mcbound.search.countable.fit_corrections import centre_of
from mcbound.spec.model import Formula
from mcbound.theorems.countable.drift_condition import drift_at_states_outside
from mcbound.theorems.countable.lyapunov_function import LyapunovFunction

SMALL_BOX = 12_000
"""A box with fewer states is cheap to grow."""

_NEAR, _FAR = (0, 0.1, 0.5, 3), (1000,)
"""Where drifts are sampled, in box widths past the box."""


@dataclass(frozen=True)
class Choice:
    """The best of some functions, by their sampled drifts."""

    v: LyapunovFunction | None = None
    """None if no function's drift looks positive."""
    theta: float = 0.0
    far_theta: float = -math.inf
    """The best drift that any of them has very far out. If it is not positive, a larger box will not help."""


def choose_function(
    walk: LatticeWalk, truncation: Truncation, options: Iterable[LyapunovFunction], goal: float
) -> Choice:
    """Return the option whose drift outside the truncation looks best, or the first that is good enough for `goal`."""
    best, theta, far_theta, box = None, 0.0, -math.inf, tuple(truncation.ranges)
    for v in options:
        near, far = (
            float(
                drift_at_states_outside(walk, v, box, points_around(walk, truncation, distances))[1].min(
                    initial=math.inf
                )
            )
            for distances in (_NEAR, _FAR)
        )
        far_theta = max(far_theta, far)
        if min(near, far) > theta:
            best, theta = v, min(near, far)
        # Where a small box only needs to grow, that is cheaper to prove than a more elaborate V.
        if theta >= goal or (far >= 1.05 * goal and truncation.chain.size < SMALL_BOX):
            break
    return Choice(best, theta, far_theta)


def points_around(walk: LatticeWalk, truncation: Truncation, distances: tuple[float, ...]) -> Floats:
    """Return points so many box widths out: on rays from the box's centre, and on lines along each valley."""
    boundary = truncation.chain.states.points[truncation.transitions.exits > 0].astype(float)
    boundary = boundary[:: max(1, len(boundary) // 1500)]
    outward = boundary - centre_of(walk, truncation.ranges)
    width = max(last - first for first, last in truncation.ranges)
    found = [boundary + shift for shift in walk.moves if 0 in distances]
    for distance in filter(None, distances):
        found.append(np.rint(boundary + outward * 2 * distance))
        found += [
            boundary[outward @ g > 0] + g * math.ceil(distance * width) for g in map(np.array, valley_directions(walk))
        ]
    return np.concatenate(found)


def sums_of_exponentials(walk: LatticeWalk, truncation: Truncation) -> Iterator[Formula]:
    """Yield sums with one exponential for each cut face, at about half the rate at which the marginal law falls there.

    They ignore how pi varies along a face, and so serve where that changes too much for a correction to follow.
    """
    slopes, chain = [], truncation.chain
    for k, (first, last) in enumerate(truncation.ranges):
        marginal = log_sum_by(chain.states.points[:, k].astype(int) - first, chain.log_pi, last - first + 1)
        span = (last - first) // 8
        for side, cut, logs in ((-1, first > walk.box.lo[k], marginal), (1, last < walk.box.hi[k], marginal[::-1])):
            if cut and span:
                slopes.append((walk.box.names[k], side * np.clip((logs[span] - logs[0]) / span / 2, 1e-3, 1.0)))
    for scale in (1.0, 0.6) if slopes else ():
        rounded = [(name, f"{scale * slope:.3g}") for name, slope in slopes]
        v = add(*(call("exp", Fraction(slope) * var(name)) for name, slope in rounded))
        yield Formula(v, " + ".join(f"exp({slope}*{name})" for name, slope in rounded))
