"""Free-form moves, birth-death chains among them: where each move leads from each state, and how fast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, add
from mcbound.job import Job
from mcbound.models.jumps.unrolled_move import UnrolledMove, unroll
from mcbound.models.jumps.unused_chance import left_by_series
from mcbound.models.lattice import MAX_ENTRIES, LatticeStates, require_room
from mcbound.models.move_outcome import Outcome, heads_of
from mcbound.models.state_values import too_likely
from mcbound.models.transitions import FAINT_HOLDING, Arcs, Transitions, summing_error
from mcbound.numerics.arrays import Floats, Ints
from mcbound.spec.model import Formula, Move


def _destinations(lattice: LatticeStates, move: Move, rows: Ints) -> dict[int, Ints]:
    evaluator, rate = lattice.evaluator.at(rows), move.rate
    return {
        lattice.states.names.index(name): evaluator.integers(Formula(to, f"to: {name}", rate.location))
        for name, to in move.to
    }


def _outcome(lattice: LatticeStates, move: Move) -> Outcome:
    rows: Ints = np.arange(len(lattice), dtype=np.int32)
    try:
        changes = _destinations(lattice, move, rows)
    except InputError:
        # A destination need not be defined where the move is never made.
        rows = rows[lattice.evaluator.logs(move.rate).values > -np.inf]
        changes = _destinations(lattice, move, rows)
    heads, reaches = heads_of(lattice, rows, changes)
    rows, heads = rows[reaches], heads[reaches]
    logs = lattice.evaluator.at(rows).logs(move.rate)
    made = logs.values > -np.inf
    return Outcome(lattice, move, rows[made], heads[made], logs.values[made], logs.error)


def moves_transitions(lattice: LatticeStates, moves: Sequence[Move], are_rates: bool, job: Job) -> Transitions:
    """The transitions that the moves make. `accepted` holds the chance of those that lead back to their own state."""
    require_room(len(lattice) * len(moves), "moves to try", 5 * MAX_ENTRIES, job)
    outcomes, count = list[Outcome](), 0
    for move in moves:
        outcomes.append(unroll(lattice, move, job) if move.over else _outcome(lattice, move))
        require_room(count := count + len(outcomes[-1].rows), "transitions or more", MAX_ENTRIES, job)
    error = max((outcome.error for outcome in outcomes), default=0.0)
    parts = [(o.rows[t], o.heads[t], o.log_rates[t]) for o in outcomes for t in [o.travels]]
    arcs = Arcs.join(len(lattice), parts, error)
    edges = arcs.merged()
    terms = sum(np.bincount(o.rows, minlength=1).max() + 1 if o.move.over else 1 for o in outcomes)
    slack = summing_error(edges) + int(terms) * 2.0**-52
    exits, loops = np.zeros((2, len(lattice)))
    for o in outcomes:
        for total, which in ((exits, o.heads < 0), (loops, o.heads == o.rows)):
            total += np.bincount(o.rows[which], np.exp(o.log_rates[which].clip(max=700)).clip(1e-300), len(total))

    def exact_rates() -> list[Expr]:
        return arcs.merge_exact([rate for o in outcomes for rate in o.exact_rates()])

    rest = np.zeros(len(lattice))
    if not are_rates:
        with np.errstate(over="ignore"):
            rest, slack = _unused(lattice, outcomes, 1 - edges.leaving - exits - loops, slack)
    found = Transitions(lattice.states, edges, loops, 3 * slack, exits * (1 + slack), exact_rates=exact_rates)
    return replace(found, accepted=loops, log_exits=_log_exits(len(lattice), outcomes, error)).holding_at(rest)


def _log_exits(size: int, outcomes: list[Outcome], error: float) -> Logs:
    """The total rate from each state to those that are not listed."""
    parts = [(o.rows[out], 0 * o.rows[out], o.log_rates[out]) for o in outcomes for out in [o.heads < 0]]
    merged, logs = Arcs.join(size, parts, error).merged(), np.full(size, -np.inf)
    logs[merged.tails] = merged.log_rates
    return Logs(logs, merged.error)


def _unused(lattice: LatticeStates, outcomes: list[Outcome], rest: Floats, error: float) -> tuple[Floats, float]:
    """The probability that no move takes, and its error. Where it is faint, it is found exactly."""
    doubtful = np.flatnonzero(np.abs(rest) <= max(error, FAINT_HOLDING))
    made = np.zeros((len(doubtful), len(outcomes)), dtype=bool)
    for k, outcome in enumerate(outcomes if len(doubtful) else ()):
        made[:, k] = np.isin(doubtful, outcome.rows, kind="table")
    packed = np.packbits(made, axis=1)
    order = np.lexsort(packed.T) if len(doubtful) else doubtful
    for group in np.split(order, np.flatnonzero(np.diff(packed[order], axis=0).any(axis=1)) + 1):
        if len(group):
            rest[doubtful[group]], width = _left_by(
                [outcomes[k] for k in np.flatnonzero(made[group[0]])], doubtful[group]
            )
            error = max(error, width)
    if len(bad := np.flatnonzero(rest < 0)):
        rate = next(o.move.rate for o in outcomes if bad[0] in o.rows)
        raise too_likely(lattice.evaluator.point(int(bad[0])), 1 - rest[bad[0]], rate)
    return rest, error


def _left_by(outcomes: list[Outcome], rows: Ints) -> tuple[Floats, float]:
    """The probability that these moves leave unused at states where each is made, and its error."""
    rate, plain = outcomes[0].move.rate, [o.move.rate.expr for o in outcomes if not o.move.over]
    left = replace(rate, expr=cancel(1 - add(*plain)))
    if unrolled := [o for o in outcomes if isinstance(o, UnrolledMove)]:
        return left_by_series(unrolled, left, rows)
    return outcomes[0].lattice.evaluator.at(rows).chances(left)
