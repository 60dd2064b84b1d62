"""Widen a truncation of a step on one unbounded integer until it holds the mass and the way from the start."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import spsolve

from mcbound.enclosure.points import Logs
from mcbound.hypotheses.assemble import assemble
from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.hypotheses.irreducible import classes
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.assembly import finite_chain
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.models.finite_chain import Exterior, FiniteChain
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound, Fact
from mcbound.spec.model import Spec
from mcbound.theorems.draws import moment_drift
from mcbound.theorems.draws.moment_drift import Moments, Witness

_WIDEST, _NEGLIGIBLE = 3000, 1e-5
_UNKNOWN = Fact(REVERSIBLE, None, "only a truncation is listed")


@dataclass(frozen=True, eq=False)
class HeldRange:
    """A truncation that holds instead of leaving, with its closed class and what is proved from it."""

    chain: FiniteChain
    closed: FiniteChain
    stability: Bound
    exterior: Exterior | None
    holds: bool
    """Whether a state that z leads to surely holds in the whole chain, which is then aperiodic."""
    leak: float
    """About the chance of leaving before z is reached, from the start or from z."""
    holds_moments: bool
    """Whether the steps that are lost on those ways have a negligible share of the mean square.

    A rare jump far past the range is lost to every truncation alike, so their agreement does not show this.
    """


def _sums(transitions: Transitions, lost: Floats, z: int, costs: Floats) -> Floats:
    """The expected sums of these costs until z is reached or a step is lost."""
    assert transitions.edges is not None
    onward = diags_array(1.0 * (np.arange(len(costs)) != z))
    system = (
        diags_array(np.ones(len(costs))) - (transitions.edges.rates + diags_array(transitions.holding - lost)) @ onward
    )
    if system.nnz > len(costs) ** 2 / 20:
        return np.asarray(np.linalg.solve(system.toarray(), costs))
    return np.asarray(spsolve(csc_array(system), costs))


def held_range(spec: Spec, moments: Moments, ends: tuple[int, int], start: int, job: Job) -> HeldRange | None:
    """Return the truncation to a range, or None if it has several closed classes."""
    transitions, lost = moments.chain.truncated([ends], job)
    if (found := classes(transitions)).closed.sum() > 1:
        return None
    keep, logs = found.closed[found.labels], np.full(len(lost), -np.inf)
    inner = transitions if keep.all() else transitions.restricted(keep)
    if keep.sum() > 1:
        closed = assemble(spec, inner, stationary_witness, Job(effort=job.effort))
    else:
        closed = finite_chain(spec, inner, Logs(np.zeros(1), 0.0), _UNKNOWN, 1)
    logs[keep] = closed.log_pi
    chain = finite_chain(spec, transitions, Logs(logs, 0.0), _UNKNOWN, 1)
    chain, z = replace(chain, log_pi=logs, pi_error=closed.pi_error), int(logs.argmax())
    points, fall = transitions.states.points[:, 0].astype(float), max(moments.fall(*ends), 1e-300)
    assert transitions.edges is not None
    costs, squares = moments.costs(points, lost, fall), 1 + points**2 + transitions.edges.rates @ points**2
    shares = costs * fall / squares
    try:
        sums = _sums(
            transitions, lost, z, np.column_stack([1 + costs, lost, lost - lost.min(), shares, np.ones(len(lost))])
        )
    except np.linalg.LinAlgError:
        return None
    times, leaks, real, missed, steps = (sums * 1.01).T
    witness = Witness(z, times + leaks * times.max() / max(1 - leaks.max(), 1e-9) if leaks.max() < 1 else times)
    stability, exterior = moment_drift.verify(moments, transitions, lost, chain, witness)
    holds = bool(np.any((transitions.holding - lost > 2 * transitions.holding_error)[keep]))
    rows = [z, start - ends[0]]
    holds_moments = bool(np.all(missed[rows] <= _NEGLIGIBLE * steps[rows]))
    return HeldRange(chain, closed, stability, exterior, holds, float(real[rows].max()), holds_moments)


def _around(moments: Moments, start: int | None, width: int) -> tuple[int, int]:
    """The range of this width beyond the start and 0, within the declared one."""
    (axis,) = moments.chain.space.axes
    centre = int(min(max(0, axis.low), axis.high))
    start = centre if start is None else start
    return int(max(axis.low, min(start, centre) - width)), int(min(axis.high, max(start, centre) + width))


def _narrower(moments: Moments, wide: HeldRange, start: int) -> tuple[int, int]:
    """The range with each cut half way in to the mass and the start."""
    points = wide.chain.states.points[:, 0]
    used = [start, *points[wide.chain.pi > 1e-9].tolist()]
    (axis,) = moments.chain.space.axes
    low, high = int(points[0]), int(points[-1])
    return low if low == axis.low else (low + min(used)) // 2, high if high == axis.high else (high + max(used)) // 2


def enclosing_ranges(spec: Spec, moments: Moments, start: int, job: Job) -> tuple[HeldRange, HeldRange]:
    """Return a truncation on which stability is proved, and a narrower one. Raises Unlisted if there is none."""
    # Even a range with no proof shows a statement that fails on it.
    moments.chain.truncated([_around(moments, None, 50)], job)
    if not moments.valid.holds:
        raise Unlisted(moments.valid.reason)
    if moments.bounds is None:
        raise Unlisted("the moments of its next value do not follow from those of the laws")
    width, best, why = 25, None, "the start is too far out to list the way from it; --effort allows a wider range"
    while (ends := _around(moments, start, width := width * 8 // 5))[1] - ends[0] <= _WIDEST * job.effort**0.5:
        if not moments.fall(*ends) > 0:
            why = "the mean of its square was not shown to fall outside a finite range"
            continue
        why = "no range of a few thousand values was shown to hold its stationary law; --effort allows a wider one"
        try:
            found = held_range(spec, moments, ends, start, job)
        except Unlisted:
            if best is None:
                raise
            break
        if found and found.exterior and found.exterior.mass < 0.01:
            best = found
            if found.leak < 1e-9 and found.exterior.mass < 1e-4 and found.holds_moments:
                break
    if best is None or (narrow := held_range(spec, moments, _narrower(moments, best, start), start, job)) is None:
        raise Unlisted(why)
    return best, narrow
