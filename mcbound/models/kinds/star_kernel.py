"""A star: the centre 0 moves to leaf i with its weight, and each leaf moves only back."""

from dataclasses import replace

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import add
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, States
from mcbound.models.lattice import MAX_STATES, require_room
from mcbound.models.state_values import Evaluator, too_likely
from mcbound.models.transitions import FAINT_HOLDING, Arcs, Transitions, by_construction, summing_error
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.logspace import magnitude
from mcbound.spec.model import StarSpec

REVERSIBLE = by_construction("its graph is a tree")


def star_transitions(star: StarSpec, leaves: int, are_rates: bool, job: Job) -> Transitions:
    """The star on its first leaves. Where it has more, the caller knows the rate of the centre's exit."""
    require_room(leaves + 1, "states", MAX_STATES, job)
    states = States(("i",), np.arange(leaves + 1)[:, None])
    rows = np.arange(1, leaves + 1)
    evaluator = Evaluator(states, rows)
    out, back = evaluator.logs(star.weight), evaluator.logs(star.back)
    there, home = out.values > -np.inf, back.values > -np.inf
    parts = [(0 * rows[there], rows[there], out.values[there]), (rows[home], 0 * rows[home], back.values[home])]
    edges = Arcs.join(leaves + 1, parts, max(out.error, back.error)).merged()
    holding, error = (np.zeros(leaves + 1), 0.0) if are_rates else _holding(star, evaluator, edges)
    exits = np.append(np.inf if leaves < star.leaves else 0.0, np.zeros(leaves))
    transitions = Transitions(states, edges, np.zeros(leaves + 1), error, exits).holding_at(holding)
    if not (there.all() and home.all()):
        return transitions
    logs = np.concatenate([[0.0], out.values - back.values])
    return replace(
        transitions, weights=Logs(logs, out.error + back.error + EPS * magnitude(logs)), reversible=REVERSIBLE
    )


@np.errstate(over="ignore")
def _holding(star: StarSpec, leaves: Evaluator, edges: Edges) -> tuple[Floats, float]:
    staying, width = leaves.chances(replace(star.back, expr=1 - star.back.expr))
    if len(bad := np.flatnonzero(staying < 0)):
        raise too_likely(leaves.point(int(bad[0])), 1 - staying[bad[0]], star.back)
    rest, error = 1 - float(edges.leaving[0]), summing_error(edges)
    if len(leaves) == star.leaves and abs(rest) <= max(error, FAINT_HOLDING):
        rest, error = _unused(star, leaves, edges), 0.0
    if rest < -error:
        raise too_likely({"i": 0}, 1 - rest, star.weight)
    return np.append(0.0 if rest <= error else rest, staying), 2 * summing_error(edges) + width


def _unused(star: StarSpec, leaves: Evaluator, edges: Edges) -> float:
    """The centre's holding, exactly. Leaves too light for any float are not summed, as that can take hours."""
    heads, logs = edges.heads[: edges.indptr[1]], edges.log_rates[: edges.indptr[1]]
    heavy = leaves.at(heads[logs > -750])
    unused = replace(star.weight, expr=cancel(1 - add(*heavy.exact(star.weight.expr))))
    rest = float(leaves.at(np.zeros(1, int)).chances(unused)[0][0])
    if len(heavy) == len(heads) or rest > 1e-290:
        return rest
    return min(rest, -1e-300) if rest <= 0 else np.nan
