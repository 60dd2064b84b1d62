"""From a gap to beta, the norm of P (of e^L in continuous time) on the mean-zero functions of L2(pi).

A reversible P has its spectrum in [2a - 1, 1 - gap], since P - aI is 1 - a times a Markov kernel. For any P, the
Dirichlet form of P P* is at least 2a times that of P. In continuous time, the squared norm of a mean-zero function
falls at twice its Dirichlet form. There only the rate `gap` holds between whole times: beta may be too small a factor.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

from mcbound.numerics.arrays import EPS, LIBM, TINY, Floats
from mcbound.numerics.interval import HUGE, Interval, exp_up, up
from mcbound.results import RATE, Bound, Fact


@dataclass(frozen=True)
class Decay:
    """The claim beta <= e^-rate. The rate, unlike beta, keeps the digits of a tiny gap."""

    rate: float = 0.0
    """0 claims nothing; inf says that one step reaches pi."""
    facts: tuple[Fact, ...] = ()
    uniform: bool = False
    """Also TV(k) <= e^(-rate k) from any start, as for an independence sampler."""
    method: str = "the norm of P"
    theorem: str = "beta is the norm of P on the mean-zero functions of L2(pi)."
    numbers: tuple[tuple[str, float | int | str], ...] = ()
    vectors: tuple[tuple[str, Floats], ...] = field(default=(), compare=False)

    @property
    def beta(self) -> float:
        """The bound on beta, rounded up."""
        return 0.0 if self.rate == math.inf else min(1.0, exp_up(-self.rate))

    @property
    def margin(self) -> float:
        """A lower bound on 1 - beta, with the digits that a float near 1 loses."""
        return max(0.0, float((-Interval(-min(self.rate, 1e3)).expm1()).lo))

    @property
    def proved(self) -> bool:
        """Whether all its hypotheses hold."""
        return self.bound().proved

    def bound(self) -> Bound:
        """Return the claim as a bound on beta."""
        numbers = (*self.numbers, (RATE, self.rate))
        return Bound(
            "beta", self.method, self.theorem, self.facts, upper=self.beta, numbers=numbers, vectors=self.vectors
        )

    def shrink(self, log_size: float, steps: int | Fraction | float) -> float:
        """Return e^log_size * beta^steps, rounded up, and at most 1."""
        if log_size == math.inf:
            return 1.0
        if log_size == -math.inf or (steps > 0 and self.rate == math.inf):
            return 0.0
        exponent = Fraction(log_size) - (Fraction(steps) * Fraction(self.rate) if steps > 0 else 0)
        return min(1.0, exp_up(float(Interval.of(min(exponent, Fraction(0))).hi)))

    def wait(self, log_size: float, epsilon: Fraction | float, continuous_time: bool) -> int | float | None:
        """Return a time at which `shrink` is below epsilon, rounded up; None if there is none."""
        if epsilon <= 0 or log_size == math.inf:
            return None
        if log_size == -math.inf:
            return 0
        excess = float((log_size - Interval.of(epsilon).log()).hi)
        if excess < 0:
            return 0
        if self.rate == 0 or excess == math.inf:
            return None
        time = Fraction(excess) / Fraction(min(self.rate, HUGE))
        if not continuous_time:
            return math.floor(time) + 1
        return float(up(float(time))) if time < HUGE / 2 else None

    def distance(self, log_chi: float, steps: int | Fraction | float) -> float:
        """An upper bound on total variation, from an upper bound on log chi."""
        return self.shrink(self._log_size(log_chi), steps)

    def steps(self, log_chi: float, epsilon: Fraction | float, continuous_time: bool) -> int | float | None:
        """An upper bound on the mixing time, from an upper bound on log chi; None if there is none."""
        return self.wait(self._log_size(log_chi), epsilon, continuous_time)

    def _log_size(self, log_chi: float) -> float:
        half = log_chi if math.isinf(log_chi) else float((log_chi - Interval(2.0).log()).hi)
        return min(half, 0.0) if self.uniform else half


def decay_from_gap(
    gap_lower: float, least_holding: float, reversible: bool, continuous_time: bool, facts: tuple[Fact, ...]
) -> Decay:
    """Return the decay that a gap gives. `facts` vouch for it, the holding and any claim of reversibility."""
    numbers: tuple[tuple[str, float], ...] = (("gap, at least", gap_lower),)
    if continuous_time:
        theorem = "In continuous time the norm of e^(tL) on mean-zero functions is at most e^(-t gap)."
        return Decay(gap_lower, facts, False, "the gap", theorem, numbers)
    if reversible:
        rate = _rate(min(gap_lower, 2 * least_holding))
        theorem = "A reversible chain that holds with probability at least a has beta <= max(1 - gap, 1 - 2a)."
    else:
        rate = _lowered(_rate(_lowered(2 * least_holding * gap_lower, EPS)) / 2, 0.0)
        theorem = "A chain that holds with probability at least a has beta^2 = 1 - gap(P P*) <= 1 - 2a gap."
    numbers += (("a, at least", least_holding),)
    return Decay(rate, facts, False, "the gap and the holding", theorem, numbers)


def decay_from_beta(beta_upper: float, facts: tuple[Fact, ...]) -> Decay:
    """Return the decay that a proved bound on beta gives."""
    return Decay(math.inf if beta_upper <= 0 else _lowered(-math.log(beta_upper), LIBM), facts)


def decay_from_margin(margin_lower: float, facts: tuple[Fact, ...]) -> Decay:
    """Return the decay from a lower bound on 1 - beta, which keeps the digits that beta loses."""
    return Decay(_rate(margin_lower), facts, numbers=(("1 - beta, at least", margin_lower),))


def _rate(loss: float) -> float:
    """-log(1 - loss), rounded down. NaN gives 0."""
    return math.inf if loss >= 1 else _lowered(-math.log1p(-loss), LIBM)


def _lowered(value: float, rel: float) -> float:
    return max(0.0, value * (1 - 2 * rel) - 4 * TINY)
