"""The rows of the stationary law that a report lists."""

import numpy as np

from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Ints
from mcbound.results import Mass

MOST_STATES = 500
SETTLED = 1e-3
"""How far two truncations may differ, relatively."""


def masses(chain: FiniteChain) -> list[Mass]:
    """Return every state of a small chain in order, or else the heaviest states, by falling probability."""
    rows = np.arange(chain.size) if chain.size <= MOST_STATES else _heaviest(chain)
    return [Mass(chain.states.show(row), float(np.exp(chain.log_pi[row]))) for row in rows.tolist()]


def confirmed_masses(wide: FiniteChain, narrow: FiniteChain) -> list[Mass]:
    """Return a truncation's heaviest states, down to the first whose probability a narrower one does not confirm."""
    rows = _heaviest(wide)
    points, others = wide.states.points[rows], narrow.states.points
    near = np.flatnonzero(((points.min(axis=0) <= others) & (others <= points.max(axis=0))).all(axis=1))
    checks = dict(zip(map(tuple, others[near].tolist()), np.exp(narrow.log_pi[near]).tolist(), strict=True))
    found = []
    for row, point in zip(rows, points.tolist(), strict=True):
        probability = float(np.exp(wide.log_pi[row]))
        # Under a heavy tail, the mass that both leave out may pass the mass between them.
        error = 2 * abs(probability - checks.get(tuple(point), 0.0))
        if not error < SETTLED * probability:
            break
        found.append(Mass(wide.states.show(row), probability, error))
    return found


def _heaviest(chain: FiniteChain) -> Ints:
    """Masses that differ only by rounding keep the order of their states."""
    keys, count = -np.round(chain.log_pi, 9), min(chain.size, MOST_STATES)
    last = np.partition(keys, count - 1)[count - 1]
    rows = np.concatenate([np.flatnonzero(keys < last), np.flatnonzero((keys == last) & (keys < np.inf))[:count]])
    return rows[np.argsort(keys[rows], kind="stable")][:count]
