"""The gap and the burn-in of a random-scan Gibbs sampler on a normal law with precision Q, whose diagonal is 1.

Whitened, an update projects the state off one unit vector and redraws that part. The mean of the d projections is
I - Q/d up to a rotation, so its norm is 1 - g, where g = lambda_min(Q)/d. On the Hermite polynomials of degree j an
update acts as the j-th tensor power of its projection, which lies between 0 and that projection on the first factor
alone. So the chain's spectrum lies in [0, 1 - g], and a linear function attains 1 - g.

Given the scan, the law after k updates from z is N(Mz, I - MM'), where M is a product of projections. As a projection
is its own square, E|Mv|^2 <= (1 - g)^k |v|^2 for every v, and so the trace of MM' has a mean of at most d (1 - g)^k.
Total variation is convex and erf is concave, so `normal_distance` gives the bound.
"""

from dataclasses import dataclass, replace

from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.interval_matrices import norm, product
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import decay_from_margin
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.samplers.normal_distance import shift_distance

METHOD = "the normal target's precision"
STATEMENT = (
    "Let the target be normal on R^d with mean m and precision Q, and let D be Q's diagonal. A random-scan Gibbs "
    "sampler has the gap g = (1 - lazy) lambda_min(D^(-1/2) Q D^(-1/2))/d, and no negative spectrum. From x, with "
    "u^2 = (x - m)'Q(x - m) and q = (1 - g)^k, or e^(-gk) in continuous time, TV(k) <= erf(u sqrt(q/8)) + dq."
)


@dataclass(frozen=True, eq=False)
class Witness:
    """Guesses at the precision's lowest eigenvector and at the mode."""

    slow: Floats
    centre: Floats


def verify(
    chain: NormalGibbs, normal: Fact, least: float, start: Interval | None, witness: Witness
) -> tuple[list[Bound], list[Curve]]:
    """Return bounds on the gap, beta and the contraction, and on the distance from any point within `start`.

    `normal` vouches that `least` is positive, and at most the least eigenvalue of the precision.
    """
    assert not chain.sweeps
    size, slow = len(chain.names), Interval(witness.slow)
    rayleigh = product(slow, product(chain.precision, slow)) / (slow**2).sum()
    # The eigenvalues have the mean 1.
    most = float(rayleigh.hi) if rayleigh.hi < 1 else 1.0
    gap = Interval(least, most) * Interval.of(chain.rate / size)
    numbers = (("d", size), ("lambda_min, at least", least), ("lambda_min, at most", most))
    argument = Bound("gap", METHOD, STATEMENT, (normal,), float(gap.lo), float(gap.hi), numbers)
    beta = (-gap).exp() if chain.continuous_time else 1.0 - gap
    bounds = [
        argument,
        replace(argument, quantity="beta", lower=float(beta.lo), upper=float(beta.hi)),
        replace(argument, quantity="contraction", lower=0.0, upper=float(Interval(beta.hi).sqrt().hi)),
    ]
    if start is None:
        return bounds, []
    rate = Interval(gap.lo if chain.continuous_time else decay_from_margin(float(gap.lo), ()).rate)
    centre = Interval(witness.centre)
    offset, miss = start - centre, norm(product(chain.precision, centre) - chain.pull)
    energy = Interval(abs(product(offset, product(chain.precision, offset))).hi)
    away = energy.sqrt() + miss / Interval(least).sqrt()

    def distance(time: Time) -> float:
        left = (-rate * Interval.of(time) / 2.0).exp()
        return min(1.0, float((left**2 * float(size) + shift_distance(float((away * left).hi))).hi))

    numbers_used = (*numbers, ("u, at most", float(away.hi)))
    return bounds, [Curve(Bound("distance", METHOD, STATEMENT, (normal,), numbers=numbers_used), distance)]
