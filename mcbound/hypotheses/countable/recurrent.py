"""Whether an irreducible chain on an infinite lattice has a stationary law. Proved absence is bad input."""

import math
from dataclasses import replace

from mcbound.enclosure.extent import FARTHEST
from mcbound.errors import Location, NoStationaryLaw
from mcbound.formula.expr import substitute
from mcbound.hypotheses.countable.valid import conjunction
from mcbound.models.countable.axis_weights import AxisWeights, product_weights
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.models.countable.region import is_box, origin_of
from mcbound.results import Fact
from mcbound.spec.model import Density, Lattice

LAW = "the chain has a stationary law and does not explode"

REMEDY = "strengthen the pull back, or bound the range"


def positive_recurrent(chain: CountableChain) -> Fact:
    """Whether a valid chain has a stationary law and does not explode."""
    if chain.star:
        return _star_law(chain.star)
    if chain.factors:
        laws = [_line_law(factor, len(chain.factors) == 1, chain.spec.location) for factor in chain.factors]
        return conjunction(LAW, laws, laws[0].reason)
    if chain.target:
        return _target_law(chain.target, chain.space, chain.axis_weights, chain.largest_rate < math.inf)
    return Fact(LAW, None, "no test for it applies to these moves")


def _summable(weights: list[AxisWeights]) -> bool | None:
    """Whether a product of weights has a finite sum."""
    verdicts = {side.upper_tail_converges for axis in weights for side in (axis, axis.mirrored)}
    return False if False in verdicts else None if None in verdicts or not weights else True


def has_infinite_sum(density: Density, space: Lattice, weights: list[AxisWeights]) -> bool:
    """Whether a density's sum is proved infinite: by its factors if it has any, or else along a line near 0."""
    if weights:
        return _summable(weights) is False
    for axis in space.axes if is_box(space) else ():
        others = {name: value for name, value in origin_of(space).items() if name != axis.name}
        line = replace(density, formula=replace(density.formula, expr=substitute(density.formula.expr, others)))
        if _summable(product_weights(line, Lattice((axis,)))) is False:
            return True
    return False


def _star_law(star: InfiniteStar) -> Fact:
    """Every other jump is from the centre, so a star cannot explode."""
    if not star.has_positive_rates:
        return Fact(LAW, None, "its rates were not shown to be positive")
    if (finite := star.law.upper_tail_converges) is False:
        raise NoStationaryLaw(
            "the chain is null recurrent, so it has no stationary law: weight/back has an infinite sum; "
            "raise `back`, or set `leaves`",
            star.spec.back.location,
        )
    return Fact(
        LAW, finite, f"the sum of weight/back {'is' if finite else 'was not shown to be'} finite by ratio tests"
    )


def _line_law(line: BirthDeathRates, is_alone: bool, location: Location) -> Fact:
    """Detailed balance gives weights. They are the law if their sum is finite and the resistances' is not."""
    for side, way in ((line, 1), (line.mirrored, -1)):
        toward = f"{line.name} = {'+' if way > 0 else '-'}inf"
        if side.upper_tail_converges is False:
            kind = _recurrence_kind(line, is_alone)
            raise NoStationaryLaw(
                f"the chain is {kind}, so it has no stationary law: toward {toward} the weights that detailed "
                f"balance gives have an infinite sum{_rising_from(side, way)}; {REMEDY}",
                location,
            )
        if side.upper_tail_converges and side.escapes:
            raise NoStationaryLaw(
                f"the chain is explosive: it reaches {toward} in finite time, although detailed balance gives "
                "weights with a finite sum; slow the rates far out, or bound the range",
                location,
            )
    if not _summable([line]):
        return Fact(LAW, None, "the ratio tests did not decide whether the weights have a finite sum")
    if line.escapes is None or line.mirrored.escapes is None:
        return Fact(LAW, None, "the sum of 1/(pi(x) up(x)) was not shown to be infinite")
    return Fact(LAW, True, "by ratio tests, the sum of pi is finite and that of 1/(pi(x) up(x)) is not")


def _recurrence_kind(line: BirthDeathRates, is_alone: bool) -> str:
    """Either end can make a line transient, and a product of recurrent lines can be transient too."""
    escapes = {line.escapes, line.mirrored.escapes}
    if True in escapes:
        return "transient"
    return "null recurrent" if is_alone and escapes == {False} else "not positive recurrent"


def _rising_from(line: BirthDeathRates, way: int) -> str:
    start = line.last_descent
    return f", and they never fall from {line.name} = {way * int(start)} on" if abs(start) < FARTHEST else ""


def _target_law(target: Density, space: Lattice, weights: list[AxisWeights], bounded_rates: bool) -> Fact:
    """For a sampler, whose target is its law if it has a finite sum."""
    verdict = _summable(weights)
    if has_infinite_sum(target, space, weights):
        raise NoStationaryLaw(
            f"the chain has no stationary law: `{target.formula.text}` gives a target with an infinite sum; "
            "make it decay, or bound the range",
            target.formula.location,
        )
    if verdict and bounded_rates:
        return Fact(LAW, True, "the target has a finite sum, by ratio tests, and the rates are bounded")
    return Fact(
        LAW, None, "the target's sum was not shown to be finite" if not verdict else "the rates may be unbounded"
    )
