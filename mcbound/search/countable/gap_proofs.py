"""Run the theorems whose structure a countable chain has."""

from dataclasses import dataclass, field, replace

from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.star_leaves import star_leaves
from mcbound.results import Bound, Fact, not_proved
from mcbound.search.bisection import bisect
from mcbound.search.countable.birth_death_gap import birth_death_bounds
from mcbound.search.countable.lattice_gap import LatticeGap, prove_lattice_gap
from mcbound.spec.model import MovesSpec, lattice_of
from mcbound.theorems.countable import additive_reversibilisation, independence_ratio, star_gap
from mcbound.theorems.decay import Decay
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement

_REACHED = "a theorem here covers the chain"
_SCOPE = (
    "they cover birth-death chains, their products, stars, independence samplers, and walks by fixed steps on a box "
    "that are reversible or have a `stationary`"
)
_NO_FORMULA = Fact(REVERSIBLE, False, "a formula for its law, given as `stationary`, would allow a proof even so")
_LONG = 8000
"""On a line this wide the drift theorem is slow, and adds nothing to the pivots."""


@dataclass(frozen=True)
class CountableProofs:
    """What the theorems gave, and the facts as they stand afterwards."""

    facts: Facts
    bounds: list[Bound]
    decays: list[Decay] = field(default_factory=list)
    drift: LatticeGap | None = None


def prove_gap(chain: CountableChain, facts: Facts, placement: Placement, job: Job) -> CountableProofs:
    """The bounds of the theorem for the chain's structure, and the drift theorem's if those leave room."""
    if not facts.reversible.holds and isinstance(kind := chain.spec.chain, MovesSpec) and chain.walk:
        if kind.stationary:
            return _by_reversibilisation(chain, facts, placement, job)
        if facts.reversible.fails:
            return _no_theorem(facts, _NO_FORMULA)
    if not (facts.valid.holds and facts.irreducible.holds and facts.reversible.holds):
        return _no_theorem(facts, *facts.with_reversibility[:: -1 if facts.reversible.fails else 1])
    if facts.law.holds and chain.star:
        return CountableProofs(facts, [_star_bound(chain, facts, placement)])
    if facts.law.holds and chain.proposal and chain.target:
        proposal = mass_ranges(chain.proposal, lattice_of(chain.written), job)
        witness = independence_ratio.Witness(proposal, mass_ranges(chain.target, chain.space, job))
        bounds, decay = independence_ratio.verify(chain, facts, witness, job)
        return CountableProofs(facts, bounds, [decay])
    if chain.walk is None:
        return _no_theorem(facts, Fact(_REACHED, None, _SCOPE) if facts.law.holds else facts.law)
    bounds = birth_death_bounds(chain, facts, placement, job) if facts.law.holds and chain.factors else []
    if bounds and not chain.spec.lyapunov and _leave_no_room(bounds, placement):
        return CountableProofs(facts, bounds)
    drift = prove_lattice_gap(chain, facts, chain.walk, placement, job)
    return CountableProofs(drift.facts, bounds + drift.bounds, [], drift)


def _by_reversibilisation(chain: CountableChain, facts: Facts, placement: Placement, job: Job) -> CountableProofs:
    """The bounds on the gap of (L + L*)/2. Its drift condition and its other facts say nothing of the chain itself."""
    job.stage("global balance on the whole space")
    if isinstance(mean := additive_reversibilisation.verify(chain, facts), Fact):
        method, theorem = additive_reversibilisation.METHOD, additive_reversibilisation.STATEMENT
        return CountableProofs(facts, [not_proved("gap", method, theorem, mean)])
    # Its notes would speak of a chain that the user did not write.
    found = prove_gap(mean.chain, mean.facts, placement, replace(job, notes=[]))
    bounds = [mean.carry_over(bound) for bound in found.bounds if bound.quantity == "gap"]
    slow_state = found.drift.slow_state if found.drift else None
    return CountableProofs(mean.original, bounds, [], LatticeGap(bounds, mean.original, None, slow_state))


def _no_theorem(facts: Facts, *obstacles: Fact) -> CountableProofs:
    scope = f"Between them, {_SCOPE}."
    return CountableProofs(facts, [not_proved("gap", "the theorems for infinite chains", scope, *obstacles)])


def _leave_no_room(bounds: list[Bound], placement: Placement) -> bool:
    """Whether the drift theorem could add nothing to a birth-death chain's bounds."""
    lower, upper = max(bound.lower for bound in bounds), min(bound.upper for bound in bounds)
    return upper <= max(1.05 * lower, 1e-15) or max(last - first for first, last in placement.ranges()) > _LONG


def _star_bound(chain: CountableChain, facts: Facts, placement: Placement) -> Bound:
    """Bisect for a t on each side of the root of the secular function."""
    witness = star_gap.Witness(placement.ranges(4)[0][1])
    if (leaves := star_leaves(chain, witness.leaves)) and not leaves.back_dies_out:
        low, high = star_gap.poles(leaves)
        below = bisect(lambda t: bool(star_gap.secular(leaves, t).hi <= 0), low, high, 1e-15)[0]
        above = bisect(lambda t: not star_gap.secular(leaves, t).lo >= 0, low, high, 1e-15)[1]
        witness = star_gap.Witness(witness.leaves, below, above)
    return star_gap.verify(chain, facts, witness)
