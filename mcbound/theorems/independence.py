"""Independence samplers, on any space (Liu; Mengersen and Tweedie).

With proposal q and target pi both normalised, let r = inf q/pi. Every row of P is at least r pi, so
gap >= r and TV(k) <= (1 - r)^k from any start. P is positive, so beta = 1 - gap. And gap <= ess inf q/pi,
since that is the chance of leaving the states where it is attained.
"""

import math
from fractions import Fraction

from mcbound.numerics.interval import Interval, exp_down, exp_up
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay

METHOD = "independence sampler"
THEOREM = (
    "An independence sampler with normalised proposal q and target pi has inf q/pi <= gap <= ess inf q/pi, "
    "beta = 1 - gap, and TV(k) <= (1 - inf q/pi)^k from any start (Liu; Mengersen and Tweedie)."
)


def independence_bounds(
    log_ratio: Interval, scale: Fraction, continuous_time: bool, facts: tuple[Fact, ...]
) -> tuple[list[Bound], Decay]:
    """`log_ratio` runs from below log inf q/pi to above log ess inf q/pi. `scale` is 1 - lazy."""
    logs = log_ratio.clip(-1e300, 0.0) + Interval.of(scale).log()
    lower = exp_down(float(logs.lo)) if logs.lo > -math.inf else 0.0
    upper = 0.0 if log_ratio.hi == -math.inf else exp_up(float(logs.hi)) if logs.defined else math.inf
    rate = lower if continuous_time else max(0.0, float((-Interval(-lower).log1p()).lo))
    numbers = (("inf q/pi times the chance of a proposal, at least", lower),)
    decay = Decay(rate, facts, True, METHOD, THEOREM, numbers)
    return [Bound("gap", METHOD, THEOREM, facts, lower, upper, numbers), decay.bound()], decay
