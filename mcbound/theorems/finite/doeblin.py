"""The random surfer, whose every row is at least p times the uniform law u: Doeblin's condition.

Write P = (1 - p) R + p u for a Markov kernel R. Two runs that teleport together agree from then on, which bounds total
variation. That rate does not bound the norm on L2(pi) unless pi is uniform. For the norm, take f with mean 0. Pf and
(1 - p) Rf differ by a constant, so by Jensen's inequality

    Var(Pf) <= (1 - p)^2 pi((Rf)^2) <= (1 - p)^2 (pi R)(f^2).

Stationarity gives (1 - p) pi R = pi - p u <= (1 - p m) pi, where m is the least u/pi. So the norm of P is at most
b = sqrt((1 - p)(1 - p m)), and <f, f - Pf> >= (1 - b) Var(f). `lazy` mixes P with I, which scales p in the first bound
and 1 - b in the others. In continuous time the generator is P - I, and teleports come at the rate p.
"""

from fractions import Fraction
from functools import partial

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve

METHOD = "Doeblin's condition"
STATEMENT = (
    "Let P(x, y) >= p/n for all x and y among n states, let a = 1 - lazy, and let m = 1/(n max pi). Then from every "
    "start TV(k) <= (1 - a p)^k, or e^(-a p k) in continuous time (Doeblin). With b = sqrt((1 - p)(1 - p m)), "
    "gap >= a (1 - b), and in discrete time beta <= 1 - a (1 - b), by Jensen's inequality."
)


def _facts(chain: WholeChain, p: Fraction) -> tuple[Fact, ...]:
    return *chain.facts, Fact("P(x, y) >= p/n", True, f"it teleports with chance p = {p}")


def _rate(loss: Interval, continuous_time: bool) -> float:
    """The rate of something that loses this share a step, or at this rate, rounded down."""
    least = max(0.0, float(loss.lo))
    return least if continuous_time else max(0.0, float((-Interval(-least).log1p()).lo))


def gap_bounds(chain: WholeChain, p: Fraction, lazy: Fraction) -> tuple[list[Bound], Decay]:
    """Return the bounds on the gap and on beta of a chain that teleports with chance p before `lazy` applies."""
    m = 0.0
    if chain.pi_error < 1:
        m = min(1.0, float(((-(Interval(float(chain.log_pi.max())) + chain.pi_error)).exp() / float(chain.size)).lo))
    chance = Interval.of(p)
    log_b = (Interval.of(1 - p).log() + (-chance * m).log1p()) / 2.0
    loss, numbers = -log_b.expm1() * Interval.of(1 - lazy), (("p", float(p)), ("m, at least", m))
    decay = Decay(_rate(loss, chain.continuous_time), _facts(chain, p), False, METHOD, STATEMENT, numbers)
    return [Bound("gap", METHOD, STATEMENT, decay.facts, _rate(loss, True), numbers=numbers), decay.bound()], decay


def distance_bound(chain: WholeChain, p: Fraction, lazy: Fraction) -> Curve:
    """Return the bound on the same chain's total variation, from every start."""
    rate = _rate(Interval.of(p * (1 - lazy)), chain.continuous_time)
    argument = Bound("distance", METHOD, STATEMENT, _facts(chain, p), numbers=(("p", float(p)),))
    # This decay serves only for its arithmetic: its rate is no bound on beta.
    return Curve(argument, partial(Decay(rate).shrink, 0.0))
