"""Run the theorems whose structure a countable chain has."""

from dataclasses import dataclass, field, replace

from mcbound.hypotheses.countable.density_sum import log_total
from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.results import Bound, Fact
from mcbound.search.countable.lattice_gap import LatticeGap, prove_lattice_gap
from mcbound.theorems.countable.birth_death import line_bounds, product_bound
from mcbound.theorems.countable.proposal_ratio import least_log_ratio
from mcbound.theorems.countable.star import StarBounds
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import independence_bounds
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement
from mcbound.truncations.truncator import Truncator

_REACHED = "a theorem here covers the chain"
_SCOPE = "they cover birth-death chains, their products, stars, independence samplers and reversible walks"
_LONG = 8000
"""On a line this wide the drift theorem is slow, and adds nothing to the pivots."""


@dataclass
class GapProofs:
    facts: Facts
    bounds: list[Bound] = field(default_factory=list)
    decays: list[Decay] = field(default_factory=list)
    drift: LatticeGap | None = None


def _open(known: Facts, *facts: Fact) -> GapProofs:
    return GapProofs(known, [Bound("gap", "the theorems for infinite chains", f"Between them, {_SCOPE}.", facts)])


def prove_gap(truncator: Truncator, known: Facts, layout: Placement, job: Job) -> GapProofs:
    chain, facts, walk = truncator.chain, known.with_reversibility, truncator.chain.walk
    scale, found = 1 - chain.spec.lazy, GapProofs(known)
    if not all(fact.holds for fact in facts if fact is not known.law):
        return _open(known, *facts[::-1] if known.reversible.fails else facts)
    if chain.star and known.law.holds:
        found.bounds.append(StarBounds(chain.star, layout.ranges(4)[0][1], scale).gap(facts))
    elif chain.proposal and chain.target and truncator.log_proposals and known.law.holds:
        total = log_total(chain.target, chain.space, mass_ranges(chain.target, chain.space, job), job)
        ratio, place = least_log_ratio(chain.proposal, chain.target, chain.space, truncator.log_proposals, total)
        bounds, decay = independence_bounds(ratio, scale, chain.spec.continuous_time, facts)
        found.bounds = [replace(bound, regions=(tuple(place),) if place else ()) for bound in bounds]
        found.decays.append(decay)
    elif chain.factors and known.law.holds:
        moving = [(k, line) for k, line in enumerate(chain.factors) if line.low < line.high]
        parts = [line_bounds(line, layout.core[k], layout.margins[k], facts, job) for k, line in moving]
        names = [line.name for _, line in moving]
        core = {line.name: ends for line, ends in zip(chain.factors, layout.core, strict=True)}
        found.bounds = parts[0] if len(chain.factors) == 1 else [product_bound(parts, names, core, facts)]
    elif not walk:
        return _open(known, Fact(_REACHED, None, _SCOPE) if known.law.holds else known.law)
    closed = any(bound.upper <= max(1.05 * bound.lower, 1e-15) for bound in found.bounds)
    long = bool(chain.factors and found.bounds) and max(last - first for first, last in layout.ranges()) > _LONG
    if walk and (chain.spec.lyapunov or not (closed or long)):
        found.drift = prove_lattice_gap(chain, known, walk, layout, job)
        found.bounds += found.drift.bounds
        found.facts = found.drift.facts
    return found
