"""Hypotheses whose failure is bad input. Each function raises with a witness, or shows nothing."""

import math
from fractions import Fraction

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.exact import Undecided, Undefined, exact, sign
from mcbound.formula.expr import Expr
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_of
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.density import Cells, LogDensity
from mcbound.models.reals.pointwise import mean_at
from mcbound.models.reals.proposals import Steps, UniformSteps
from mcbound.models.reals.space_ends import End, ends_of
from mcbound.numerics.arrays import Bools, Floats
from mcbound.spec.model import Formula


def refuse_if_undefined(density: LogDensity, points: Floats) -> None:
    """Raise if a density is negative or has no value at one of these points."""
    space, written = density.space, density.written
    logs = evaluate(density.log, space.columns(points))
    for point in points[np.broadcast_to(np.isnan(logs), len(points))][:3]:
        if density.where and (fault := _fault(density.where, space, point, signed=True)):
            message = f"`where` {fault} at {space.spell(point)}; make it defined on the whole range"
            raise InputError(message, density.where.location)
        if fault := _fault(written.formula, space, point, written.is_log):
            remedy = "narrow the range, or leave such points out with `where`"
            raise InputError(f"{density.what} {fault} at {space.spell(point)}; {remedy}", written.formula.location)


def _fault(formula: Formula, space: Space, point: Floats, signed: bool) -> str | None:
    try:
        value = exact(formula.expr, dict(zip(space.names, map(Fraction, point.tolist()), strict=True)))
        return None if signed or sign(value) >= 0 else "is negative"
    except Undefined as fault:
        return f"is undefined ({fault})"
    except Undecided:
        return None


def refuse_if_no_mean(steps: Steps, points: Floats) -> None:
    """Raise if the proposal's mean has no value at one of these points."""
    for row, k in np.argwhere(np.isnan(mean_at(steps, points)))[:1]:
        assert steps.means
        message = f"the proposal's mean is undefined at {steps.space.spell(points[row])}"
        raise InputError(f"{message}; it needs a value wherever the target is positive", steps.means[k].location)


def log_lyapunov(v: Formula, space: Space, points: Floats) -> Expr:
    """Return the log of the spec's `lyapunov`. Raise if it is not positive at one of these points."""
    log = log_of(v.expr, True)
    if (bad := ~(evaluate(log, space.columns(points)) + np.zeros(len(points)) > -math.inf)).any():
        message = f"`lyapunov` is not positive at {space.spell(points[bad][0])}; it must be, everywhere"
        raise InputError(message, v.location)
    return log


def diverges(density: LogDensity, end: End, strips: Boxes) -> Bools:
    """Return, for each strip, whether the integral along it towards an end is shown to be infinite.

    It is if the density is at least c/r there, or c r at a finite end.
    """
    return np.asarray(end.enclose(density.log, end.beyond(strips), -1 if end.finite else 1).lo > -math.inf)


def refuse_if_infinite(density: LogDensity, strips: Boxes) -> None:
    """Raise if the mass along one of the strips is infinite."""
    for end in ends_of(density.space):
        if diverges(density, end, strips).any():
            remedy = "bound the range, or make it fall faster"
            if end.finite:
                remedy = "end the range short of that, or make it grow more slowly"
            raise InputError(
                f"{density.what} is not integrable: its mass grows without limit as {end}, so it is no "
                f"distribution; {remedy} there",
                density.written.formula.location,
            )


def refuse_if_parted(steps: UniformSteps, target: Cells) -> None:
    """Raise if the target's cells show a stretch along an axis, without mass, that no step can cross."""
    cells = target[~target.empty]
    solid = cells.boxes[cells.mass.lo > -math.inf]
    for k, name in enumerate(steps.space.names):
        order = np.argsort(cells.boxes.lo[:, k])
        left, right = np.maximum.accumulate(cells.boxes.hi[order, k])[:-1], cells.boxes.lo[order, k][1:]
        parted = (right - left > steps.scales.hi[k]) & (solid.lo[:, k].min() < left) & (right < solid.hi[:, k].max())
        if parted.any() and (len(steps.space) == 1 or not steps.space.unbounded.any()):
            raise InputError(
                f"the chain is reducible: the target is 0 for {name} from {left[parted][0]:.6g} to "
                f"{right[parted][0]:.6g}, and no proposal crosses that; widen the proposal",
                steps.written[k].location,
            )


def refuse_if_unreached(target: LogDensity, proposal: LogDensity, solid: Boxes, empty: Boxes) -> None:
    """Raise if an independent proposal is 0 on a box with mass.

    The target is known to have mass on each box of `solid`, and the proposal to be 0 on each of `empty`.
    """
    missed = np.concatenate(
        [solid.centres[proposal.on(solid).empty], empty.centres[target.on(empty).mass.lo > -math.inf]]
    )
    if len(missed):
        raise InputError(
            f"the chain is reducible: the proposal is 0 around {target.space.spell(missed[0])}, where the "
            "target is positive; propose from a density that covers the target",
            proposal.written.formula.location,
        )
