"""The gap of an independence sampler on any space, and its uniform ergodicity.

Put r = inf q/pi. Every row of P is at least r pi, which is Doeblin's condition, so gap >= r and TV(k) <= (1 - r)^k.
P is a positive operator, so beta = 1 - gap. The chance of leaving a state x is at most q(x)/pi(x), so small sets on
which that ratio is near its essential infimum give the upper bound. Each kind of space encloses r in its own way.
"""

import math
from fractions import Fraction

from mcbound.numerics.interval import Interval, exp_down, exp_up
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay

METHOD = "independence sampler"
STATEMENT = (
    "An independence sampler with normalised proposal q and target pi has inf q/pi <= gap <= ess inf q/pi, "
    "beta = 1 - gap, and TV(k) <= (1 - inf q/pi)^k from any start "
    "(Liu, 1996; Mengersen and Tweedie, 1996)."
)


def independence_bounds(
    log_ratio: Interval, scale: Fraction, continuous_time: bool, facts: tuple[Fact, ...]
) -> tuple[list[Bound], Decay]:
    """The bounds on the gap and on beta, and the decay of total variation.

    `log_ratio` must be proved to run from below log inf q/pi to above log ess inf q/pi. `scale` is 1 - lazy.
    """
    logs = log_ratio.clip(-1e300, 0.0) + Interval.of(scale).log()
    lower = exp_down(float(logs.lo)) if logs.lo > -math.inf else 0.0
    upper = 0.0 if log_ratio.hi == -math.inf else exp_up(float(logs.hi)) if logs.defined else math.inf
    rate = lower if continuous_time else max(0.0, float((-Interval(-lower).log1p()).lo))
    numbers = (("inf q/pi times the chance of a proposal, at least", lower),)
    decay = Decay(rate, facts, True, METHOD, STATEMENT, numbers)
    return [Bound("gap", METHOD, STATEMENT, facts, lower, upper, numbers), decay.bound()], decay
