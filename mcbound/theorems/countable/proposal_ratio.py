"""The least ratio of an independence sampler's proposal to its target."""

import math

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import bounded, ray
from mcbound.enclosure.regions import on_box
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.algebra import cancel, cancel_keeping_domain
from mcbound.formula.expr import call, meet, substitute, var
from mcbound.formula.logarithms import first_forms, log_density
from mcbound.models.countable.region import box_of, origin_of
from mcbound.models.lattice import Ranges
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Lattice


def least_log_ratio(
    proposal: Density, target: Density, space: Lattice, log_proposals: Interval, log_target: Interval
) -> tuple[Interval, Ranges | None]:
    """The log of inf proposal/pi, and the state at which the least value was seen.

    pi is the target normalised. Both densities are positive on the whole box.
    """
    box = box_of(space)
    q, f = (on_box(density.formula.expr, box) for density in (proposal, target))
    q, f = (log_density(e, d.is_log, True) for e, d in ((q, proposal), (f, target)))
    plain = first_forms(q - f)
    ratio = meet(q - f, cancel_keeping_domain(plain), call("given", plain, call("ln", cancel(call("exp", plain)))))
    for name, end in zip([*box.names] * 2, (*box.lo, *box.hi), strict=True):
        along = substitute(ratio, origin_of(space) | {name: var(name) * (1 if end > 0 else -1)})
        if math.isinf(end) and bounded(along + call("log", var(name)) / 1000, ray(name, FAR_STARTS[1])):
            return Interval(-math.inf), None
    found = infimum(ratio, box, rel=0.0, slack=1e-4)
    place = [(int(x), int(x)) for x in found.point.values()] if found.point else None
    return Interval(found.lower, found.upper) + log_target - log_proposals, place
