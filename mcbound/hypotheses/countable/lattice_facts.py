"""The hypotheses of any countable chain, with the tests for a stationary law that only general walks need."""

import math
from dataclasses import replace

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import bounded
from mcbound.enclosure.regions import Box
from mcbound.enclosure.series import FAR_STARTS
from mcbound.errors import Location, NoStationaryLaw
from mcbound.formula.expr import add, choose
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.countable.facts import Facts, check_hypotheses
from mcbound.hypotheses.countable.recurrent import REMEDY
from mcbound.hypotheses.countable.tails import tail_law
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk


def lattice_facts(chain: CountableChain) -> Facts:
    """The facts of `check_hypotheses`. Where a reversible walk's weights are no product, their tails are tested too."""
    facts = check_hypotheses(chain)
    if chain.walk and not chain.axis_weights and facts.irreducible.holds and facts.reversible.holds:
        law = tail_law(chain.walk, chain.largest_rate)
        if law.holds:
            return replace(facts, law=law)
    if chain.walk and facts.irreducible.holds and not (chain.factors or chain.target or chain.spec.restrict):
        _refuse_outward_drift(chain.walk, chain.spec.location)
    return facts


def _refuse_outward_drift(walk: LatticeWalk, location: Location) -> None:
    """Bounded jumps whose mean is outward, everywhere far along an axis, rule out a stationary law.

    With unbounded rates the mean must be a fixed share of the rate, and the jump chain is then transient.
    """
    box = walk.box
    for k, name in enumerate(box.names):
        for way, end in ((1, box.hi[k]), (-1, box.lo[k])):
            if math.isfinite(end):
                continue
            lo, hi = list(box.lo), list(box.hi)
            lo[k], hi[k] = sorted((way * FAR_STARTS[1], end))
            far = Box(box.names, lo, hi)
            along = [(s[k], choose(walk.lands(s), walk.listed(s), 0)) for s in walk.moves if s[k]]
            drift, rate = add(*(way * by * q for by, q in along)), add(*(q for _, q in along))
            corner = {axis: min(max(0.0, a), b) for axis, a, b in zip(box.names, lo, hi, strict=True)}
            if evaluate(drift, corner) < -1e-9 * evaluate(rate, corner):
                continue
            margin = drift if bounded(walk.leaving, far) else drift - rate / 10**6
            if along and infimum(margin, far, goal=0.0, boxes=300).lower >= 0:
                raise NoStationaryLaw(
                    f"the chain has no stationary law: far toward {name} = {'+' if way > 0 else '-'}inf its mean "
                    f"step never points back, so it is transient or null recurrent; {REMEDY}",
                    location,
                )
