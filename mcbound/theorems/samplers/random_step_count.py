"""A lemma: from the distances of a chain to those of its lazy or continuous-time form.

By time t that form has taken N steps, where N is binomial or Poisson. Total variation is convex, so its distance is at
most E TV(N). TV never rises, so a run of counts may take the bound at its least. With m the mean of N, Chernoff's and
Bernstein's bounds give P(N <= m - a) <= exp(-a^2 / 2m) and P(N >= m + a) <= exp(-a^2 / (2m + 2a/3)).
"""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

import numpy as np

from mcbound.numerics.interval import Interval, exp_up
from mcbound.numerics.special import log_gamma
from mcbound.theorems.envelope import Time

_RUNS = 250
_LISTED = 10**5
"""Past this mean, the counts that matter differ too little to be worth listing."""


def mean_distance(after: Callable[[int], float], time: Time, rate: Fraction, continuous_time: bool) -> float:
    """Return a bound on the distance at a time, given bounds on the distance after each count of steps."""
    if (rate == 1 and not continuous_time) or time == 0:
        return after(int(time))
    mean = rate * time
    # Each tail is then below e^-50.
    reach = 10 * (math.isqrt(math.ceil(mean)) + 1)
    first, last = max(0, math.floor(mean) - reach), math.ceil(mean) + reach + 40
    total = Interval(exp_up(-50.0)) * (float(first > 0) + after(first))
    if mean > _LISTED:
        return min(1.0, float((total + after(first)).hi))
    last = last if continuous_time else min(last, int(time))
    counts = Interval(np.arange(first, last + 1, dtype=float))
    logs = counts * Interval.of(mean if continuous_time else rate).log() - log_gamma(counts + 1.0)
    if continuous_time:
        logs -= Interval.of(mean)
    else:
        rest = Interval.of(time) - counts
        logs += log_gamma(Interval.of(time + 1)) - log_gamma(rest + 1.0) + rest * Interval.of(1 - rate).log()
    cuts = [*range(0, last + 1 - first, 1 + (last - first) // _RUNS), last + 1 - first]
    bounds = np.concatenate([np.full(stop - start, after(first + start)) for start, stop in pairwise(cuts)])
    return min(1.0, float((total + (logs.exp() * bounds).sum()).hi))
