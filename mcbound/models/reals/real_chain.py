"""A Metropolis-Hastings or Gibbs chain on real coordinates.

With target h and proposal density q, Metropolis-Hastings moves from x to y with density
f_x(y) = min(q(x, y), h(y) q(y, x) / h(x)), and otherwise holds.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from mcbound.enclosure.enclose import enclose
from mcbound.errors import LimitError
from mcbound.formula.exact import intervals
from mcbound.formula.expr import Expr, add, const, terms_of
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.cell_chains import langevin_as_normal
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.proposals import NormalSteps, Steps, UniformSteps
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.interval import Interval
from mcbound.spec.model import (
    Density,
    GibbsSpec,
    IndependentProposal,
    LangevinProposal,
    MetropolisSpec,
    NormalProposal,
    Reals,
    Spec,
    UniformProposal,
)

_FARTHEST = 1e100
"""Areas and squared distances must stay within the floats."""


@dataclass(frozen=True, eq=False)
class Independent:
    """Proposals from one density, whatever the state."""

    density: LogDensity


@dataclass(frozen=True)
class Gibbs:
    """Updates of one coordinate at a time, from its conditional law."""

    scan: Literal["random", "systematic"]


@dataclass(frozen=True, eq=False)
class RealChain:
    """A target density, and the way in which the chain moves."""

    target: LogDensity
    moves: Steps | Independent | Gibbs
    proposal_rate: Fraction
    """1 - lazy: the chance of a proposal in each step, or their rate in continuous time."""
    continuous_time: bool

    @property
    def space(self) -> Space:
        """The coordinates and their ranges."""
        return self.target.space

    @property
    def steps(self) -> Steps:
        """The normal or uniform proposal of a chain that has one."""
        assert isinstance(self.moves, Steps)
        return self.moves

    @property
    def proposal(self) -> LogDensity:
        """The density from which an independence sampler proposes."""
        assert isinstance(self.moves, Independent)
        return self.moves.density

    def with_lazy(self, gap: float) -> Interval:
        """Enclose the chain's gap, given that of the chain without `lazy`."""
        return Interval(gap) * Interval.of(self.proposal_rate)


def real_chain(spec: Spec) -> RealChain:
    """Return the chain of a spec that `has_cells`. Nothing is known yet of its target's mass."""
    written = spec.chain
    assert isinstance(written, MetropolisSpec | GibbsSpec) and isinstance(written.space, Reals)
    space = Space(written.space.axes)
    _refuse_if_vast(space, spec)
    target = LogDensity(space, _without_constants(written.target), "the target", written.space.where)
    moves: Steps | Independent | Gibbs
    match written.scan if isinstance(written, GibbsSpec) else written.proposal:
        case NormalProposal(scales, means):
            moves = NormalSteps(space, scales, means)
        case LangevinProposal():
            assert isinstance(written, MetropolisSpec)
            normal = langevin_as_normal(written)
            assert normal is not None
            moves = NormalSteps(space, normal.scales, normal.means)
        case UniformProposal(half_widths):
            moves = UniformSteps(space, half_widths)
        case IndependentProposal(density):
            moves = Independent(LogDensity(space, density, "the proposal", written.space.where))
        case scan:
            assert isinstance(scan, str)
            # On one coordinate a Gibbs step is a draw from the target.
            moves = Gibbs(scan) if len(space) > 1 else Independent(target)
    return RealChain(target, moves, 1 - spec.lazy, spec.continuous_time)


def confined(chain: RealChain, box: Boxes) -> RealChain:
    """Return the chain that also rejects each step out of one box. Where the box passes a range's end, that stays."""
    space, axes = chain.space, []
    for k, (axis, lo, hi) in enumerate(zip(space.axes, box.lo[0].tolist(), box.hi[0].tolist(), strict=True)):
        low = const(Fraction(lo)) if lo > space.low.hi[k] else axis.low
        axes.append(replace(axis, low=low, high=const(Fraction(hi)) if hi < space.high.lo[k] else axis.high))
    space = Space(tuple(axes))
    target, steps = replace(chain.target, space=space), replace(chain.steps, space=space)
    return RealChain(target, steps, chain.proposal_rate, chain.continuous_time)


def is_confinement(inner: RealChain, outer: RealChain) -> bool:
    """Return whether one chain is what `confined` makes of another."""

    def parts(chain: RealChain) -> tuple[object, ...]:
        target, steps = chain.target, chain.steps
        moves = type(steps), steps.written, steps.means, chain.proposal_rate, chain.continuous_time
        return chain.space.axes, target.written, target.where, *moves

    return parts(inner) == parts(confined(outer, Boxes(inner.space.low.lo[None], inner.space.high.hi[None])))


def enclose_point(coordinates: tuple[Expr, ...]) -> Boxes:
    """Return one box that holds a point as the spec writes it, which need not be a float."""
    point = intervals(coordinates)
    return Boxes(point.lo[None], point.hi[None])


def _without_constants(density: Density) -> Density:
    """The constant terms of a log density only cost digits."""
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
