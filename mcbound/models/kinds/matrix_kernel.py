"""A chain given entry by entry: a transition matrix, a generator, or the walk on a weighted graph."""

import math
import sys
from fractions import Fraction

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.formula.expr import UNDEFINED, Expr, const
from mcbound.models.finite_chain import States
from mcbound.models.transitions import Transitions, by_construction, sorted_edges
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.logspace import log_sum_by, magnitude
from mcbound.spec.model import MatrixSpec

_LIFT = 64
"""The power of 2 that takes the least float well into the normal ones."""


def _logs(matrix: MatrixSpec) -> Floats:
    """The entries' logs. Below the normal floats they come from the entries as written, which have more digits."""
    logs = np.log(matrix.weights.data)
    if matrix.exact:
        for k in np.flatnonzero(matrix.weights.data < sys.float_info.min).tolist():
            written = matrix.exact(k)
            assert written is not None
            logs[k] = math.log((written.numerator << _LIFT) / written.denominator) - _LIFT * math.log(2)
    return np.asarray(logs)


def matrix_transitions(matrix: MatrixSpec) -> Transitions:
    """The transitions that a matrix lists. Symmetric weights give pi and reversibility at once."""
    weights, size = matrix.weights, matrix.weights.shape[0]
    counts = np.diff(weights.indptr)
    tails, heads = np.repeat(np.arange(size), counts), weights.indices
    logs = _logs(matrix)
    error = (LIBM + 2 * EPS) * (magnitude(logs) + 1)
    totals = np.zeros(size)
    if matrix.normalize:
        totals = log_sum_by(tails, logs, size)
        error = 3 * error + (int(counts.max()) + 2) * EPS + 2 * LIBM * np.log1p(size)
    moves = tails != heads
    edges = sorted_edges(size, tails[moves], heads[moves], (logs - totals[tails])[moves], error)
    holding = np.where(counts == 0, 1.0, 0.0)
    holding[tails[~moves]] = np.maximum(np.exp(logs[~moves] - totals[tails[~moves]]).clip(max=1), 1e-300)

    def exact_rates() -> list[Expr]:
        """The weights as they are: scaling a row does not change whether a chain is reversible."""
        read = matrix.exact or (lambda k: Fraction(weights.data[k]))
        known: dict[Fraction | None, Expr] = {None: UNDEFINED}
        values = map(read, np.flatnonzero(moves).tolist())
        return [known.get(value) or known.setdefault(value, const(value or 0)) for value in values]

    states = States(("x",), np.arange(size)[:, None], matrix.labels)
    law, reversible = None, None
    if (reverse := edges.reverse) is not None and np.array_equal(weights.data[moves], weights.data[moves][reverse]):
        exact = np.array(exact_rates() if matrix.exact else [], dtype=object)
        if not matrix.exact or (UNDEFINED not in set(exact) and np.all(exact == exact[reverse])):
            law, reversible = Logs(totals, error), by_construction("its weights are symmetric")
    return Transitions(states, edges, holding, 2 * error, np.zeros(size), law, reversible, exact_rates)
