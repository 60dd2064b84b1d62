"""Fit sums of exponentials as Lyapunov functions, for walks on which pi^(-1/2) drifts too little beside some face.

The drift of one exponential is concave in its slopes, so the best for a set of states is easily found. One serves a
reaction network. A queueing network needs one for each long queue, each of which outweighs the others where they fail.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.formula.expr import add, call, choose, var
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.numerics.arrays import Floats
from mcbound.search.countable.lyapunov import points_around
from mcbound.spec.model import Formula
from mcbound.theorems.countable.box_generator import are_outside

_DISTANCES = (0, 0.2, 1, 5)
_MOST_POINTS = 4000
_STEEPEST = 2.0


@dataclass(frozen=True)
class _Sample:
    """States, one a row, with the rate of each shift there in units of the drift that is wanted."""

    points: Floats
    rates: Floats
    shifts: Floats

    def shortfall(self, flat: Floats, sharpness: float) -> tuple[float, Floats]:
        """Return a smooth maximum of minus the drift, and its gradient. A term is its slopes, then a constant."""
        from scipy.special import logsumexp, softmax

        terms = flat.reshape(-1, self.points.shape[1] + 1)
        growth = np.exp(self.shifts @ terms[:, :-1].T)
        each, shares = self.rates @ (1 - growth), softmax(self.points @ terms[:, :-1].T + terms[:, -1], axis=1)
        drift = (shares * each).sum(axis=1)
        pull = softmax(-sharpness * drift)[:, None] * shares
        lead = pull * (each - drift[:, None])
        slopes = (pull.T @ self.rates * growth.T) @ self.shifts - lead.T @ self.points
        gradient = np.column_stack([slopes, -lead.sum(axis=0)])
        return float(logsumexp(-sharpness * drift)) / sharpness, gradient.ravel()

    def fit(self, terms: Floats) -> Floats:
        """Return the terms, improved from these to make the least drift large."""
        from scipy.optimize import minimize

        limits = ([(-_STEEPEST, _STEEPEST)] * self.points.shape[1] + [(-30.0, 30.0)]) * len(terms)
        flat = terms.ravel()
        for sharpness in (10.0, 100.0):
            flat = minimize(
                self.shortfall, flat, (sharpness,), "L-BFGS-B", True, bounds=limits, options={"maxfun": 120}
            ).x
        return flat.reshape(terms.shape)


def fitted_exponentials(walk: LatticeWalk, truncation: Truncation, goal: float) -> Iterator[Formula]:
    """Yield one exponential, then a sum with one for each cut face, that aim at this drift outside the box."""
    points = points_around(walk, truncation, _DISTANCES)
    points = np.unique(points[are_outside(walk, tuple(truncation.ranges), points)], axis=0)
    # The drift is least beside the lattice's own faces, so those points are the last to be thinned.
    inner = ((points > walk.box.lo) & (points < walk.box.hi)).all(axis=1)
    points = np.concatenate([part[:: 2 * len(part) // _MOST_POINTS + 1] for part in (points[inner], points[~inner])])
    at = dict(zip(walk.box.names, points.T, strict=True))
    listed = (evaluate(choose(walk.lands(shift), walk.rates(shift)[0], 0), at) for shift in walk.moves)
    rates = np.column_stack([np.broadcast_to(rate, len(points)) for rate in listed]) / goal
    if not (len(points) and np.all(np.abs(rates) < 1e100)):
        return
    shifts, flat = np.array(list(walk.moves), float), np.zeros((1, points.shape[1] + 1))
    whole = _Sample(points, rates, shifts)
    yield _formula(walk, whole.fit(flat))
    first, last = np.array(truncation.ranges).T
    faces = [face for face in (*(points > last).T, *(points < first).T) if face.any()]
    yield _formula(walk, whole.fit(np.concatenate([_Sample(points[f], rates[f], shifts).fit(flat) for f in faces])))


def _formula(walk: LatticeWalk, terms: Floats) -> Formula:
    rounded = [[f"{x:.4f}" for x in term] for term in terms]
    names = walk.box.names
    exponents = (add(Fraction(c), *(Fraction(a) * var(x) for a, x in zip(t, names, strict=True))) for *t, c in rounded)
    texts = (" + ".join([*(f"{a}*{x}" for a, x in zip(t, names, strict=True)), c]) for *t, c in rounded)
    text = " + ".join(f"exp({text})" for text in texts).replace("+ -", "- ")
    return Formula(add(*(call("exp", e) for e in exponents)), text)
