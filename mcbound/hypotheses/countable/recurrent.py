"""Whether an irreducible chain on an infinite lattice has a stationary law. Proved absence is bad input."""

import math

from mcbound.enclosure.extent import FARTHEST
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import bounded
from mcbound.enclosure.regions import Box
from mcbound.enclosure.series import FAR_STARTS
from mcbound.errors import InputError, Location
from mcbound.formula.expr import add, choose
from mcbound.formula.floats import evaluate
from mcbound.models.countable.axis_weights import AxisWeights
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.density_mass import diverges_on_an_axis, summable
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.results import Fact
from mcbound.spec.model import Density, Lattice

LAW = "the chain has a stationary law and does not explode"

_REMEDY = "strengthen the pull back, or bound the range"


def line_law(line: BirthDeathRates, location: Location) -> Fact:
    """Detailed balance gives weights. They are the law if their sum is finite and the resistances' is not."""
    for side, way in ((line, 1), (line.mirrored, -1)):
        toward = f"{line.name} = {'+' if way > 0 else '-'}inf"
        if side.upper_tail_converges is False:
            kind = {True: "transient", False: "null recurrent", None: "not positive recurrent"}[side.escapes]
            raise InputError(
                f"the chain is {kind}, so it has no stationary law: toward {toward} the weights that detailed "
                f"balance gives have an infinite sum{_rising_from(side, way)}; {_REMEDY}",
                location,
            )
        if side.upper_tail_converges and side.escapes:
            raise InputError(
                f"the chain is explosive: it reaches {toward} in finite time, although detailed balance gives "
                "weights with a finite sum; slow the rates far out, or bound the range",
                location,
            )
    if not summable([line]):
        return Fact(LAW, None, "the ratio tests did not decide whether the weights have a finite sum")
    if line.escapes is None or line.mirrored.escapes is None:
        return Fact(LAW, None, "the sum of 1/(pi(x) up(x)) was not shown to be infinite")
    return Fact(LAW, True, "by ratio tests, the sum of pi is finite and that of 1/(pi(x) up(x)) is not")


def _rising_from(line: BirthDeathRates, way: int) -> str:
    start = line.last_descent
    return f", and they never fall from {line.name} = {way * int(start)} on" if abs(start) < FARTHEST else ""


def target_law(target: Density, space: Lattice, profiles: list[AxisWeights], bounded_rates: bool) -> Fact:
    """For a sampler, whose target is its law if it has a finite sum."""
    verdict = summable(profiles)
    if verdict is False or (not profiles and diverges_on_an_axis(target, space)):
        raise InputError(
            f"the chain has no stationary law: `{target.formula.text}` gives a target with an infinite sum; "
            "make it decay, or bound the range",
            target.formula.location,
        )
    if verdict and bounded_rates:
        return Fact(LAW, True, "the target has a finite sum, by ratio tests, and the rates are bounded")
    return Fact(
        LAW, None, "the target's sum was not shown to be finite" if not verdict else "the rates may be unbounded"
    )


def refuse_outward_drift(walk: LatticeWalk, location: Location) -> None:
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
                raise InputError(
                    f"the chain has no stationary law: far toward {name} = {'+' if way > 0 else '-'}inf its mean "
                    f"step never points back, so it is transient or null recurrent; {_REMEDY}",
                    location,
                )
