"""A chain on an infinite lattice, and the structure that theorems ask it for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mcbound.formula.expr import var
from mcbound.formula.floats import evaluate
from mcbound.models.countable.axis_weights import AxisWeights, product_weights
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.models.countable.lattice_walk import LatticeWalk, walk_of
from mcbound.models.countable.region import is_positive, trimmed
from mcbound.spec import model
from mcbound.spec.model import Density, Lattice, Move, Spec, lattice_of


@dataclass(frozen=True, eq=False)
class CountableChain:
    """A spec with an unbounded range of integers. Each structure is None or empty unless the chain has it."""

    written: Spec

    @cached_property
    def spec(self) -> Spec:
        """The spec as written, less the ends of ranges that hold no states."""
        chain = self.written.chain
        if isinstance(chain, model.StarSpec):
            leaves = trimmed(lattice_of(self.written), Density(chain.weight)).axes[0].high
            return replace(self.written, chain=replace(chain, leaves=leaves)) if self.written.restrict else self.written
        assert not isinstance(chain, model.MatrixSpec)
        return replace(self.written, chain=replace(chain, space=trimmed(lattice_of(self.written), self.target)))

    @property
    def space(self) -> Lattice:
        """The lattice of states."""
        return lattice_of(self.spec)

    @property
    def target(self) -> Density | None:
        """The target of a Metropolis or Gibbs sampler."""
        chain = self.written.chain
        return chain.target if isinstance(chain, model.MetropolisSpec | model.GibbsSpec) else None

    @property
    def moves(self) -> tuple[Move, ...]:
        """The moves that the spec lists, whether as moves or as proposals."""
        return tuple(getattr(getattr(self.written.chain, "proposal", self.written.chain), "moves", ()))

    @property
    def proposal(self) -> Density | None:
        """The proposal of an independence sampler."""
        proposal = getattr(self.written.chain, "proposal", None)
        return proposal.density if isinstance(proposal, model.IndependentProposal) else None

    @cached_property
    def walk(self) -> LatticeWalk | None:
        """The chain as fixed shifts on a box."""
        return walk_of(self.spec, self.space)

    @cached_property
    def generator(self) -> FormulaGenerator | None:
        """The chain as moves whose rates are formulas: those that are listed, or a Metropolis chain's accepted ones."""
        spec, walk = self.spec, self.walk
        if isinstance(spec.chain, model.MovesSpec):
            return FormulaGenerator(self.space, self.moves, spec.lazy, spec.continuous_time) if self.moves else None
        if not (walk and walk.target and is_positive(walk.target, walk.box)):
            return None
        moves = []
        for shift, proposal in walk.moves.items():
            to = tuple((name, var(name) + by) for name, by in walk.named(shift).items())
            moves.append(Move(to, replace(proposal, expr=walk.rates(shift)[0] / walk.scale)))
        return FormulaGenerator(self.space, tuple(moves), spec.lazy, True)

    @cached_property
    def star(self) -> InfiniteStar | None:
        """The chain as a star."""
        return InfiniteStar(self.spec.chain) if isinstance(self.spec.chain, model.StarSpec) else None

    @cached_property
    def factors(self) -> list[BirthDeathRates]:
        """Birth-death chains with positive rates, one for each axis, whose generators sum to this chain's."""
        walk = self.walk
        if not (walk and walk.factors and (walk.target is None or is_positive(walk.target, walk.box))):
            return []
        positive = all(walk.always_moves(step) for step in walk.unit_steps)
        return [BirthDeathRates(factor) for factor in walk.factors] if positive else []

    def factor_with_window(self, box: Sequence[tuple[int, int]], axis: int) -> BirthDeathRates | None:
        """The birth-death factor on an axis, provided that the box's range on that axis is a window of it."""
        known = len(box) == len(self.factors) and axis in range(len(box))
        return self.factors[axis] if known and self.factors[axis].has_window(box[axis]) else None

    @cached_property
    def axis_weights(self) -> list[AxisWeights]:
        """Positive weights along each axis, whose product is the target or is in detailed balance."""
        if self.star:
            return [self.star.law] if self.star.has_positive_rates else []
        return [*self.factors] or (product_weights(self.target, self.space) if self.target else [])

    @cached_property
    def largest_rate(self) -> float:
        """An upper bound on the rate q(x) of leaving any state. It is 1 wherever the moves are probabilities."""
        if not self.spec.continuous_time or not (self.moves or self.star):
            return 1.0
        return -self.walk.fastest.lower if self.walk and not _grows_far_out(self.walk) else math.inf


def _grows_far_out(walk: LatticeWalk) -> bool:
    """Whether the total rate seems unbounded. A search for a bound on it would take seconds to fail."""
    ends = list(zip(walk.box.names, walk.box.lo, walk.box.hi, strict=True))
    near, far = (
        evaluate(walk.leaving, {name: min(max(lo, far if hi == math.inf else -far), hi) for name, lo, hi in ends})
        for far in (1e12, 1e15)
    )
    return walk.target is None and bool(0 < 100 * near < far < math.inf)
