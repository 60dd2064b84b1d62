"""A Metropolis-Hastings or Gibbs chain on real coordinates.

With target h and proposal density q, Metropolis-Hastings moves from x to y with density
f_x(y) = min(q(x, y), h(y) q(y, x) / h(x)), and otherwise holds.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import InputError, LimitError
from mcbound.formula.exact import to_float
from mcbound.formula.expr import add, terms_of
from mcbound.models.reals.boxes import Space, subdivided
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.mass_partition import MassPartition, survey
from mcbound.models.reals.proposals import NormalSteps, Steps, UniformSteps
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import (
    Density,
    Formula,
    GibbsSpec,
    IndependentProposal,
    MetropolisSpec,
    NormalProposal,
    Reals,
    Spec,
    UniformProposal,
)

_FARTHEST = 1e100
"""Areas and squared distances must stay within the floats."""
_NODES = {1: 8000, 2: 200}
"""By dimension: about how many cells an axis resolve an independent proposal."""


@dataclass(frozen=True, eq=False)
class Independent:
    """Proposals from one density, whatever the state."""

    survey: MassPartition

    @cached_property
    def edges(self) -> list[Floats]:
        """For each axis, the edges of cells that resolve the proposal, wherever its mass is."""
        size, cells = len(self.survey.density.space), self.survey.heavy
        boxes = cells.boxes[cells.mass.hi > self.survey.cells.total.lo - 24 / size]
        found = []
        for knots in map(np.union1d, boxes.lo.T, boxes.hi.T):
            fine = subdivided(knots, math.ceil(_NODES[size] / len(knots)))
            found.append(np.append(fine[: -1 : max(1, len(fine) // _NODES[size])], fine[-1]))
        return found

    def log_density(self, x: Floats, y: Floats) -> Floats:
        return self.survey.density.at(y) - self.survey.log_total + np.zeros(x.shape[:-1])


@dataclass(frozen=True)
class Gibbs:
    scan: Literal["random", "systematic"]


@dataclass(frozen=True, eq=False)
class RealChain:
    survey: MassPartition
    """Of the target."""
    moves: Steps | Independent | Gibbs
    pace: Fraction
    """1 - lazy."""
    continuous_time: bool

    @property
    def target(self) -> LogDensity:
        return self.survey.density

    @property
    def space(self) -> Space:
        return self.target.space

    @property
    def positive(self) -> bool:
        """Whether P has no negative spectrum.

        For a normal walk h(x) f_x(y) is a product of two positive definite kernels, q and min(h(x), h(y)).
        """
        walk = isinstance(self.moves, NormalSteps) and not self.moves.means
        return walk or isinstance(self.moves, Independent) or self.pace <= Fraction(1, 2)


def real_chain(spec: Spec) -> RealChain:
    written = spec.chain
    assert isinstance(written, MetropolisSpec | GibbsSpec) and isinstance(written.space, Reals)
    space = Space(written.space.axes)
    _refuse_if_vast(space, spec)
    target = survey(LogDensity(space, _levelled(written.target), "the target", written.space.where))
    moves: Steps | Independent | Gibbs
    match written.scan if isinstance(written, GibbsSpec) else written.proposal:
        case NormalProposal(scales, means):
            moves = NormalSteps(space, scales, means)
        case UniformProposal(half_widths):
            moves = UniformSteps(space, half_widths)
            _refuse_if_parted(target, moves)
        case IndependentProposal(density):
            moves = Independent(survey(LogDensity(space, density, "the proposal", written.space.where)))
            _refuse_if_unreached(target, moves.survey)
        case scan:
            assert isinstance(scan, str)
            # On one coordinate a Gibbs step is a draw from the target.
            moves = Gibbs(scan) if len(space) > 1 else Independent(target)
    return RealChain(target, moves, 1 - spec.lazy, spec.continuous_time)


def start_of(spec: Spec, chain: RealChain) -> Floats | MassPartition:
    """The start: a point or a density. It is the mode, unless the spec names one."""
    start, target = spec.start, chain.target
    if start and start.weight:
        within = Formula(target.support, "", start.location)
        return survey(LogDensity(chain.space, Density(start.weight), "the start", within))
    if not (start and start.point):
        return chain.survey.mode
    point = np.array([to_float(coordinate) for coordinate in start.point])
    if target.at(point) == -math.inf:
        message = f"the target is 0 or has no value at the start, {chain.space.spell(point)}"
        raise InputError(f"{message}; start where it is positive", start.location)
    return point


def _levelled(density: Density) -> Density:
    """Without the constant terms of a log density, which only cost digits."""
    if not density.is_log:
        return density
    terms = terms_of(density.formula.expr)
    kept = (term for term in terms if term.variables or not abs(enclose(term, {})).hi < math.inf)
    return replace(density, formula=replace(density.formula, expr=add(*kept)))


def _refuse_if_vast(space: Space, spec: Spec) -> None:
    for end in ends_of(space):
        if end.finite and abs(end.outermost) > _FARTHEST:
            message = f"an end of the range of {end.name} is past {_FARTHEST:.0e} in size"
            raise LimitError(f"{message}; rescale {end.name}, or write inf for no end", spec.location)


def _refuse_if_parted(target: MassPartition, steps: Steps) -> None:
    """Look along each axis for a stretch without mass that no step can cross."""
    cells = target.cells[~target.cells.empty]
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


def _refuse_if_unreached(target: MassPartition, proposal: MassPartition) -> None:
    boxes = target.cells.boxes[target.cells.mass.lo > -math.inf]
    empty = proposal.cells.boxes[proposal.cells.empty]
    missed = np.concatenate(
        [boxes.centres[proposal.density.on(boxes).empty], empty.centres[target.density.on(empty).mass.lo > -math.inf]]
    )
    if len(missed):
        raise InputError(
            f"the chain is reducible: the proposal is 0 around {target.density.space.spell(missed[0])}, where the "
            "target is positive; propose from a density that covers the target",
            proposal.density.written.formula.location,
        )
