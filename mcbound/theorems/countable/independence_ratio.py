"""The least ratio of proposal to target, for an independence sampler on an infinite lattice.

The theorem itself is in `theorems/independence.py`, and needs an enclosure of inf q/pi with both normalised. Here
the ratio of the two formulas is bounded on the whole box, and each sum is enclosed from a box that the witness names.
Every state has positive mass, so the infimum is also the essential infimum.
"""

import math
from dataclasses import dataclass, replace

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import bounded, ray
from mcbound.enclosure.regions import on_box
from mcbound.enclosure.series import FAR_STARTS
from mcbound.errors import LimitError
from mcbound.formula.algebra import cancel, cancel_keeping_domain
from mcbound.formula.expr import call, meet, substitute, var
from mcbound.formula.logarithms import first_forms, log_density
from mcbound.hypotheses.countable.density_sum import log_total
from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import box_of, is_box, origin_of
from mcbound.models.lattice import Ranges
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, rejected
from mcbound.spec.model import Density, Lattice, lattice_of
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import METHOD, STATEMENT, independence_bounds


@dataclass(frozen=True)
class Witness:
    """The boxes on which the proposal and the target are summed."""

    proposal: Ranges
    target: Ranges


def verify(chain: CountableChain, facts: Facts, witness: Witness, job: Job) -> tuple[list[Bound], Decay]:
    """The bounds on the gap and on beta, and the decay of total variation from any start."""
    if not (chain.proposal and chain.target and is_box(chain.space) and facts.irreducible.holds):
        return [rejected("gap", METHOD, STATEMENT)], Decay()
    try:
        # A proposal of a state that trimming has dropped is rejected, so it still counts in the proposal's sum.
        proposal_sum = log_total(chain.proposal, lattice_of(chain.written), witness.proposal, job)
        target_sum = log_total(chain.target, chain.space, witness.target, job)
    except LimitError:  # A box is too large or too far out to sum.
        return [rejected("gap", METHOD, STATEMENT)], Decay()
    ratio, state = _least_log_ratio(chain.proposal, chain.target, chain.space)
    log_ratio = ratio if ratio.hi == -math.inf else ratio + target_sum - proposal_sum
    spec, used = chain.spec, facts.with_reversibility
    (gap, *others), decay = independence_bounds(log_ratio, 1 - spec.lazy, spec.continuous_time, used)
    numbers = (
        ("log inf proposal/target, as written", _shown(ratio)),
        (f"log of the proposal's sum, from the box {list(map(list, witness.proposal))}", _shown(proposal_sum)),
        (f"log of the target's sum, from the box {list(map(list, witness.target))}", _shown(target_sum)),
    )
    regions = (tuple((x, x) for x in state),) if state else ()
    return [replace(gap, numbers=(*gap.numbers, *numbers), regions=regions), *others], decay


def _least_log_ratio(proposal: Density, target: Density, space: Lattice) -> tuple[Interval, list[int]]:
    """An enclosure of log inf proposal/target, for positive densities, and the state with the least value seen."""
    box = box_of(space)
    q, f = (log_density(on_box(d.formula.expr, box), d.is_log, True) for d in (proposal, target))
    plain = first_forms(q - f)
    ratio = meet(q - f, cancel_keeping_domain(plain), call("given", plain, call("ln", cancel(call("exp", plain)))))
    for name, end in zip([*box.names] * 2, (*box.lo, *box.hi), strict=True):
        along = substitute(ratio, origin_of(space) | {name: var(name) * (1 if end > 0 else -1)})
        # If the ratio is O(x^-0.001) along an axis, its infimum is 0.
        if math.isinf(end) and bounded(along + call("log", var(name)) / 1000, ray(name, FAR_STARTS[1])):
            return Interval(-math.inf), []
    found = infimum(ratio, box, rel=0.0, slack=1e-4)
    return Interval(found.lower, found.upper), [int(x) for x in (found.point or {}).values()]


def _shown(value: Interval) -> str:
    return f"in [{float(value.lo)!r}, {float(value.hi)!r}]"
