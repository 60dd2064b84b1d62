"""A countable chain: what is known of it as a whole, the structures that theorems ask for, and its truncations."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mcbound.errors import InputError, LimitError
from mcbound.hypotheses.assemble import IRREDUCIBLE, VALID, assemble, lattice_of, tabulate, verify_stationary
from mcbound.hypotheses.countable.recurrent import LAW, line_law, refuse_outward_drift, target_law
from mcbound.hypotheses.countable.tails import tail_law
from mcbound.hypotheses.countable.valid import conjunction, valid_density, valid_moves
from mcbound.hypotheses.irreducible import classes
from mcbound.hypotheses.restrict import reducible
from mcbound.hypotheses.reversible import CLAIM
from mcbound.job import Job
from mcbound.models.countable.axis_weights import AxisWeights
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.density_mass import log_total, outside, profiles_of
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.models.countable.lattice_walk import LatticeWalk, walk_of
from mcbound.models.countable.region import trimmed
from mcbound.models.finite_chain import Exterior, FiniteChain
from mcbound.models.kinds.metropolis_kernel import REVERSIBLE
from mcbound.models.kinds.star_kernel import REVERSIBLE as TREE
from mcbound.models.lattice import Ranges, count_states
from mcbound.models.starting_law import start_point, start_row
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Bools
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.spec import model
from mcbound.spec.model import Density, Lattice, Move, Spec


@dataclass(frozen=True, eq=False)
class Truncation:
    ranges: Ranges
    table: Transitions
    chain: FiniteChain
    complete: bool
    """False if states that the cut left stranded were dropped."""


@dataclass(eq=False)
class CountableChain:
    written: Spec
    job: Job
    _built: dict[tuple[tuple[int, int], ...], Truncation] = field(default_factory=dict)

    @cached_property
    def spec(self) -> Spec:
        """As written, less the ends of ranges that hold no states."""
        chain = self.written.chain
        if isinstance(chain, model.StarSpec):
            leaves = trimmed(lattice_of(self.written), Density(chain.weight)).axes[0].high
            return replace(self.written, chain=replace(chain, leaves=leaves)) if self.written.restrict else self.written
        assert not isinstance(chain, model.MatrixSpec)
        return replace(self.written, chain=replace(chain, space=trimmed(lattice_of(self.written), self.target)))

    @property
    def space(self) -> Lattice:
        return lattice_of(self.spec)

    @property
    def target(self) -> Density | None:
        chain = self.written.chain
        return chain.target if isinstance(chain, model.MetropolisSpec | model.GibbsSpec) else None

    @property
    def moves(self) -> tuple[Move, ...]:
        """Those that the user listed, as moves or as proposals."""
        return tuple(getattr(getattr(self.written.chain, "proposal", self.written.chain), "moves", ()))

    @property
    def proposal(self) -> Density | None:
        """An independence sampler's."""
        proposal = getattr(self.written.chain, "proposal", None)
        return proposal.density if isinstance(proposal, model.IndependentProposal) else None

    @cached_property
    def walk(self) -> LatticeWalk | None:
        return walk_of(self.spec, self.space)

    @cached_property
    def star(self) -> InfiniteStar | None:
        return InfiniteStar(self.spec.chain) if isinstance(self.spec.chain, model.StarSpec) else None

    @cached_property
    def _soundness(self) -> tuple[Fact, Fact]:
        """That the chain is valid, and that it is irreducible."""
        if self.star:
            return self._star_facts[:2]
        valid, positive = [], []
        for density in filter(None, (self.target, self.proposal)):
            facts = valid_density(density, self.space)
            valid.append(facts[0])
            positive.append(facts[1])
        vanishing = self.target if positive and not positive[0].holds else None
        valid.append(valid_moves(self.moves, self.space, vanishing, self.spec.continuous_time))
        if self.walk:
            positive.append(self.walk.irreducible())
        elif (
            self.moves
            or self.space.where
            or self.space.permutations
            or not (self.proposal or self.spec.kind == "gibbs")
        ):
            positive.append(Fact(IRREDUCIBLE, None, "only fixed steps on a box of integers can be checked"))
        irreducible = conjunction(IRREDUCIBLE, positive, "every state and every unit step is positive")
        # A zero cuts a line in two. Elsewhere there may be a way round it.
        cut = irreducible.fails and self.walk is not None and self.walk.is_line
        return conjunction(VALID, valid), irreducible if cut or irreducible.holds else replace(
            irreducible, verdict=None
        )

    @cached_property
    def _star_facts(self) -> tuple[Fact, Fact, Fact]:
        assert self.star is not None
        return self.star.facts(self.spec.continuous_time)

    @property
    def irreducible(self) -> Fact:
        return self._soundness[1]

    @cached_property
    def lines(self) -> list[BirthDeathRates]:
        """One birth-death chain for each axis, if the chain is the product of such."""
        return [BirthDeathRates(factor) for factor in self.walk.factors] if self.walk and self.irreducible.holds else []

    @cached_property
    def profiles(self) -> list[AxisWeights]:
        """The stationary weights along each axis, if they are a product."""
        if self.star:
            return [self.star.law] if self.irreducible.holds else []
        return [*self.lines] or (profiles_of(self.target, self.space) if self.target else [])

    @cached_property
    def law(self) -> Fact:
        if self.star:
            return self._star_facts[2]
        if self.lines:
            laws = [line_law(line, self.spec.location) for line in self.lines]
            return conjunction(LAW, laws, laws[0].reason)
        if self.walk and not self.profiles and self.irreducible.holds and self.reversible.holds:
            law = tail_law(self.walk, self.largest_rate)
            if law.holds:
                return law
        if self.target:
            return target_law(self.target, self.space, self.profiles, self.largest_rate < math.inf)
        if self.walk and not self.spec.restrict:
            refuse_outward_drift(self.walk, self.spec.location)
        return Fact(LAW, None, "no test for it applies to these moves")

    @property
    def facts(self) -> tuple[Fact, ...]:
        return (*self._soundness, self.law)

    @cached_property
    def reversible(self) -> Fact:
        chain = self.spec.chain
        if self.star or isinstance(chain, model.MetropolisSpec):
            return TREE if self.star else REVERSIBLE
        if isinstance(chain, model.MovesSpec) and self.walk and self.irreducible.holds:
            return self.walk.reversible(chain.stationary)
        if isinstance(chain, model.GibbsSpec) and (chain.scan == "random" or self.profiles):
            return Fact(CLAIM, True, "a step is a mixture of projections in L2(pi), or one projection")
        return Fact(CLAIM, None, "detailed balance was not verified on the whole space")

    @cached_property
    def largest_rate(self) -> float:
        """A bound on sup q: 1 wherever the moves are probabilities."""
        if not self.spec.continuous_time or not (self.moves or self.star):
            return 1.0
        return -self.walk.fastest.lower if self.walk else math.inf

    @cached_property
    def log_proposals(self) -> Interval | None:
        """An enclosure of the log of an independent proposal's sum, over the space as written."""
        if self.proposal is None:
            return None
        total = log_total(self.proposal, lattice_of(self.written), self.job)
        # A finite chain's figures pass for exact, and a truncation's for estimates.
        if not total.hi - total.lo <= (1e-6 if count_states(self.space) < math.inf else 0.1):
            raise LimitError(
                f"the sum of `{self.proposal.formula.text}` over the infinite space could not be bounded closely, "
                "and every rate depends on it; bound the ranges",
                self.proposal.formula.location,
            )
        return total

    @property
    def rate_error(self) -> float:
        """The share by which every rate of a truncation may be off, because the proposal's sum is not exact."""
        return float(self.log_proposals.hi - self.log_proposals.lo) / 2 if self.log_proposals else 0.0

    def tabulate(self, ranges: Ranges | None) -> Transitions:
        return tabulate(self.spec, ranges, self.job, self.log_proposals)

    def truncate(self, ranges: Ranges) -> Truncation:
        key = tuple(ranges)
        if key not in self._built:
            self.job.stage(f"the truncation to {', '.join(f'{lo}..{hi}' for lo, hi in ranges)}")
            table = self.tabulate(ranges)
            verify_stationary(self.spec, table, self._interior(table, ranges, self._longest_step))
            keep = self._main_class(table, ranges)
            table = table if keep is None else table.restricted(keep)
            if len(table.states) < 2:
                raise LimitError(
                    "a truncation holds no two states that communicate; give a larger one", self.spec.location
                )
            chain = assemble(self.spec, table, self.job, self.reversible)
            self._built[key] = Truncation(ranges, table, chain, keep is None)
        return self._built[key]

    @property
    def _longest_step(self) -> float:
        return max(abs(by) for shift in self.walk.moves for by in shift) if self.walk else math.inf

    def _interior(self, table: Transitions, ranges: Ranges, depth: float | list[float]) -> Bools:
        """The states at least so deep inside every cut face."""
        lo, hi = np.array(ranges, float).T
        axes, points = self.space.axes, table.states.points
        lo = np.where(lo > [axis.low for axis in axes], lo + depth, lo)
        hi = np.where(hi < [axis.high for axis in axes], hi - depth, hi)
        return np.asarray(((points >= lo) & (points <= hi)).all(axis=1))

    def _main_class(self, table: Transitions, ranges: Ranges) -> Bools | None:
        """A cut may strand states near it. States stranded deep inside show that the chain is reducible."""
        found = classes(table)
        if len(found) == 1:
            return None
        main = found.sizes.argmax()
        if self.spec.restrict == "start" and all(
            lo <= x <= hi for x, (lo, hi) in zip(start_point(self.spec) or (), ranges, strict=False)
        ):
            main = found.labels[start_row(self.spec, table.states)]
        deep = self._interior(
            table,
            ranges,
            [
                0.6 * (hi - lo) if lo == axis.low or hi == axis.high else 0.4 * (hi - lo)
                for axis, (lo, hi) in zip(self.space.axes, ranges, strict=True)
            ],
        )
        apart = found.closed.any() or (len(deep) > 100 and np.any(deep & (found.labels != main)))
        if apart and self.spec.restrict in (None, "connected"):
            raise reducible(self.spec, table)
        if apart:
            self.job.note("The chain is reducible. This report is for one class, as far as truncations show it.")
        return np.asarray(found.labels == main)

    def exterior(self, truncated: Truncation, mass: float | None = None) -> Exterior | None:
        """`mass` bounds pi outside, where the chain's own structure does not."""
        ranges, exits = truncated.ranges, truncated.table.exits
        facts = (*self.facts, self.reversible)
        if not truncated.complete or not all(fact.holds for fact in facts) or self.spec.kind == "gibbs":
            return None
        if self.star:
            ranges, exits = (
                [(1, ranges[0][1])],
                np.where(np.arange(len(exits)) == 0, self.star.exits(ranges[0][1]), 0),
            )
        mass = outside(self.profiles, ranges) if mass is None else mass
        return Exterior(exits, mass, facts) if mass < 1 and np.isfinite(exits).all() else None

    def check(self) -> tuple[Fact, ...]:
        """Whatever is proved wrong with the chain is raised as bad input."""
        if self.irreducible.fails:
            scope = "; on an infinite space `restrict` keeps only a finite closed class" * bool(self.spec.restrict)
            raise InputError(
                f"the chain is reducible: {self.irreducible.reason}{scope}; make it positive there, "
                f"or {'set `leaves`' if self.star else 'bound the range'} and choose a class with `restrict`",
                self.spec.location,
            )
        return self.facts
