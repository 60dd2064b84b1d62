"""The jumps that a move makes from one state, in floats: no proof. Long ones come in blocks of nearly equal rate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mcbound.formula.expr import Expr, choose, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_of
from mcbound.models.countable.region import arrival
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Lattice, Move

_EDGES = np.concatenate([np.arange(4096), np.floor(2.0 ** np.arange(12, 50, 1 / 128))])
"""Where the blocks begin, counted from the index's first value."""
_MIDDLES, _WIDTHS = np.floor((_EDGES[:-1] + _EDGES[1:] - 1) / 2), np.diff(_EDGES)


@lru_cache(maxsize=1024)
def _log_rate(space: Lattice, move: Move) -> Expr:
    return log_of(choose(arrival(space, move, None), move.rate.expr, 0))


def _values(space: Lattice, move: Move, state: Sequence[int], offsets: Floats | float) -> dict[str, Floats | float]:
    values: dict[str, Floats | float] = {axis.name: x for axis, x in zip(space.axes, state, strict=True)}
    return values | ({move.over.name: move.over.low + offsets} if move.over else {})


@np.errstate(all="ignore")
def _rates(space: Lattice, move: Move, state: Sequence[int], offsets: Floats) -> Floats:
    logs = evaluate(_log_rate(space, move), _values(space, move, state, offsets))
    return np.asarray(np.nan_to_num(np.exp(logs)) + np.zeros(len(offsets)))


def running_rates(space: Lattice, move: Move, state: Sequence[int]) -> Floats:
    """The running sum of the blocks' rates, up to the last that adds to it. An ordinary move has one block."""
    blocks = slice(None if move.over else 1)
    sums = np.cumsum(_rates(space, move, state, _MIDDLES[blocks]) * _WIDTHS[blocks])
    return sums[: np.searchsorted(sums, sums[-1]) + 1].copy()


def destination(
    space: Lattice, move: Move, state: Sequence[int], block: int, rng: np.random.Generator | None = None
) -> tuple[int, ...]:
    """Where a jump of this block leads: its middle one, or else one that is drawn."""
    offset = _MIDDLES[block]
    if rng and _WIDTHS[block] > 1:
        offsets = np.append(_EDGES[block] + rng.integers(int(_WIDTHS[block]), size=255), offset)
        rates = _rates(space, move, state, offsets)
        offset = rng.choice(offsets, p=rates / rates.sum())
    to, values = dict(move.to), _values(space, move, state, offset)
    return tuple(round(float(evaluate(to.get(axis.name, var(axis.name)), values))) for axis in space.axes)
