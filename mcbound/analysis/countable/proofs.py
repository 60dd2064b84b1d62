"""Run the theorems whose structure a countable chain has."""

from dataclasses import dataclass, field, replace

from mcbound.hypotheses.countable.countable_chain import CountableChain
from mcbound.job import Job
from mcbound.models.countable.density_mass import least_log_ratio
from mcbound.results import Bound, Fact
from mcbound.theorems.countable.birth_death import line_bounds, product_bound
from mcbound.theorems.countable.drift import Drift, drift_bounds
from mcbound.theorems.countable.star import StarBounds
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import independence_bounds
from mcbound.truncations.placement import Placement

_REACHED = "a theorem here covers the chain"
_SCOPE = "they cover birth-death chains, their products, stars, independence samplers and reversible walks"
_LONG = 8000
"""On a line this wide the drift theorem is slow, and adds nothing to the pivots."""


@dataclass
class GapProofs:
    bounds: list[Bound] = field(default_factory=list)
    decays: list[Decay] = field(default_factory=list)
    drift: Drift | None = None


def _open(*facts: Fact) -> GapProofs:
    return GapProofs([Bound("gap", "the theorems for infinite chains", f"Between them, {_SCOPE}.", facts)])


def prove_gap(chain: CountableChain, layout: Placement, job: Job) -> GapProofs:
    facts, walk = (*chain.facts, chain.reversible), chain.walk
    scale, found = 1 - chain.spec.lazy, GapProofs()
    if not all(fact.holds for fact in facts if fact is not chain.law):
        return _open(*facts[::-1] if chain.reversible.fails else facts)
    if chain.star and chain.law.holds:
        found.bounds.append(StarBounds(chain.star, layout.ranges(4)[0][1], scale).gap(facts))
    elif chain.proposal and chain.target and chain.log_proposals and chain.law.holds:
        ratio, place = least_log_ratio(chain.proposal, chain.target, chain.space, chain.log_proposals, job)
        bounds, decay = independence_bounds(ratio, scale, chain.spec.continuous_time, facts)
        found.bounds = [replace(bound, regions=(tuple(place),) if place else ()) for bound in bounds]
        found.decays.append(decay)
    elif chain.lines and chain.law.holds:
        moving = [(k, line) for k, line in enumerate(chain.lines) if line.low < line.high]
        parts = [line_bounds(line, layout.core[k], layout.margins[k], facts, job) for k, line in moving]
        names = [line.name for _, line in moving]
        core = {line.name: ends for line, ends in zip(chain.lines, layout.core, strict=True)}
        found.bounds = parts[0] if len(chain.lines) == 1 else [product_bound(parts, names, core, facts)]
    elif not walk:
        return _open(Fact(_REACHED, None, _SCOPE) if chain.law.holds else chain.law)
    closed = any(bound.upper <= max(1.05 * bound.lower, 1e-15) for bound in found.bounds)
    long = bool(chain.lines and found.bounds) and max(last - first for first, last in layout.ranges()) > _LONG
    if walk and (chain.spec.lyapunov or not (closed or long)):
        found.drift = drift_bounds(chain, walk, layout, job)
        found.bounds += found.drift.bounds
        chain.law = chain.law if found.drift.law is None else found.drift.law
    return found
