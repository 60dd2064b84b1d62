"""The probability of staying put, where a series of moves takes all but a faint part of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ZERO, substitute
from mcbound.models.jumps.closed_sums import Sum
from mcbound.models.jumps.indexed_moves import tail_of
from mcbound.models.jumps.unrolled_move import UnrolledMove
from mcbound.models.state_values import Evaluator, describe
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.spec.model import Formula


def left_by_series(moves: list[UnrolledMove], left: Formula, rows: Ints) -> tuple[Floats, float]:
    """`left` less the probabilities of these moves at each of the states, with its exact sign, and the error."""
    lattice, rest, error = moves[0].lattice, np.full(len(rows), -1.0), 0.0
    tails = [tail_of(lattice.space, move.move, 0) for move in moves]
    wholes = [tail.moment(0) for tail in tails]
    # Most often the whole series is a law. What is left is then a sum of positive terms: the moves that are not made.
    with suppress(InputError):
        if None not in wholes:
            spare, error = _less(left, sum(filter(None, wholes), Sum(ZERO)), lattice.evaluator.at(rows))
            lost = [move.not_made(rows) for move, tail in zip(moves, tails, strict=True) if not tail.finite]
            extra, errors = sum((x for x, _ in lost), np.zeros(len(rows))), [0.0, *(x for _, x in lost)]
            rest = np.where((spare < 0) | (extra == 0), spare, np.nan_to_num(spare) + extra)
            error += float(extra[~(spare < 0)].max(initial=0.0)) * (max(errors) + (len(moves) + 1) * EPS) + 1e-300
    for place in np.flatnonzero(rest < 0):
        evaluator, totals = lattice.evaluator.at(rows[place : place + 1]), [m.total_at(rows[place]) for m in moves]
        here, total = (
            replace(left, expr=substitute(left.expr, evaluator.point(0))),
            sum(filter(None, totals), Sum(ZERO)),
        )
        (rest[place],), width = _less(here, total, evaluator)
        error = max(error, width)
        if None in totals or (rest[place] < 0 and not _less(here, Sum(total.centre - total.radius), evaluator)[0] < 0):
            raise InputError(
                f"at {describe(evaluator.point(0))} the probabilities of moving sum to 1 within rounding, and no "
                "closed form shows that they do not pass it; multiply this one by 0.999999",
                moves[0].move.rate.location,
            )
        if rest[place] < 0:
            break  # The chain is refused at this state.
    return rest, error


def _less(left: Formula, taken: Sum, evaluator: Evaluator) -> tuple[Floats, float]:
    """A lower end for the difference, with its exact sign, and its error."""
    found, width = evaluator.chances(replace(left, expr=cancel(left.expr - taken.centre) - taken.radius))
    return found, width + 3 * float(evaluator.values(replace(left, expr=taken.radius)).hi.max())
