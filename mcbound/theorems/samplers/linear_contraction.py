"""The convergence of a linear chain x <- Bx + c + N(0, C).

Put x = Ly for any invertible L, so that B becomes W and C becomes V, and let R = WW' + V - I. As V >= 0, |W|^2 is at
most 1 + |R|. If the powers of W are summable, the stationary covariance is S = sum W^k V W'^k, and
S - I = sum W^k R W'^k has a norm of at most eta = |R| sum |W^k|^2. With eta < 1, S is invertible, and whitening by it
multiplies the norm of a vector by at most (1 - eta)^-1/2, and any norm of a matrix by ((1 + eta)/(1 - eta))^1/2.

After k steps from y the law is N(m + W^k (y - m), S - W^k S W'^k), where m is the stationary mean. Whitened, that is
N(Gz, I - GG') beside N(0, I), which `normal_distance` bounds by a multiple of |W^k|. For any guess n at m,
m - n = sum W^k (Wn + c - n). No eigenvalue is used, so W may be defective, or far from normal.

On the Hermite polynomials of degree j, the chain acts as the j-th tensor power of the whitened W'. So beta is the
norm of that matrix, and the gap is at least 1 - beta.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.interval_matrices import inverse, least_eigenvalue, length, norm, product, transposed
from mcbound.results import Bound, Fact, not_proved
from mcbound.theorems.envelope import Curve
from mcbound.theorems.samplers.matrix_powers import Approximation, Powers
from mcbound.theorems.samplers.normal_distance import normal_distance, shift_distance
from mcbound.theorems.samplers.random_step_count import mean_distance

METHOD = "a linear chain"
STATEMENT = (
    "Let a step be x <- Bx + c + normal noise, with the stationary law N(m, S), and let W = S^(-1/2) B S^(1/2). "
    "After k steps from x the law is N(m + B^k (x - m), S - B^k S B'^k). With u = |W^k S^(-1/2) (x - m)| and s the "
    "squared singular values of W^k, TV(k) <= erf(u/sqrt 8) + sqrt(sum s^2 / (8 (1 - max s))), which Hellinger's "
    "affinity may sharpen. So if |W^K| <= rho^K for one K, then TV(k) is at most a constant times rho^k. "
    "Also beta = |W|, and gap >= 1 - beta. A lazy or continuous-time chain takes a binomial or Poisson count of steps."
)
_CLAIM = "the steps contract to a normal law with a density"
_SMALL = 150
"""On more coordinates than this, the covariance is bounded at counts with few binary digits, to save products."""


@dataclass(frozen=True, eq=False)
class Witness:
    """Guesses at the stationary law N(m, S), and at the norm of one step."""

    root: Floats
    """L, with LL' about S."""
    centre: Floats
    norm: float
    """A little above the norm of L^-1 B L."""


def verify(
    chain: LinearChain, facts: tuple[Fact, ...], start: Interval | None, witness: Witness
) -> tuple[list[Bound], list[Curve]]:
    """Return bounds on the contraction, beta and the gap, and on the distance from any point within `start`.

    `facts` vouch that the chain is as given, and so that C is a covariance.
    """
    root, identity = Interval(witness.root), np.eye(len(witness.root))
    if (back := inverse(root)) is None:
        return _open(facts, "its covariance is singular, or too nearly so for floats")
    step = product(back, product(chain.matrix, root))
    square = product(step, transposed(step))
    residual = norm(square + product(back, product(chain.covariance, transposed(back))) - identity)
    powers = Powers(Approximation.of(step, float((Interval(residual) + 1.0).sqrt().hi)))
    eta, (rho, count) = Interval(residual) * powers.total(2), powers.radius()
    if not (eta.hi < 0.5 and rho < 1 and powers.total(1) < math.inf):
        return _open(facts, "they do not, or too slowly to show through the rounding of floats")
    facts += (Fact(_CLAIM, True, f"the whitened step's power {count} has a norm below 1"),)
    inflation = (1.0 + eta) / (1.0 - eta)
    numbers = (("rho", rho), ("K", count), ("the relative error of S, at most", float(eta.hi)))
    argument = Bound("contraction", METHOD, STATEMENT, facts, numbers=numbers)
    bounds = [replace(argument, upper=_slowed(chain, Interval(rho)))]
    beta = (Interval(-least_eigenvalue(-square, -(witness.norm**2))) * inflation).sqrt()
    if beta.hi < 1:
        gap = float(((1.0 - Interval(beta.hi)) * Interval.of(chain.rate)).lo)
        bounds += [replace(argument, quantity="gap", lower=gap, numbers=(("|W|, at most", float(beta.hi)),))]
        bounds += [replace(bounds[-1], quantity="beta", lower=0.0, upper=_slowed(chain, Interval(beta.hi)))]
        bounds += [replace(bounds[-1], quantity="contraction")]
    else:
        obstacle = Fact("one step has a norm below 1", None, "it is 1, or too near 1 for floats")
        bounds += [not_proved("gap", METHOD, STATEMENT, *facts, obstacle)]
    if start is None:
        return bounds, []
    centre = Interval(witness.centre)
    drift = norm(product(back, product(chain.matrix, centre) + chain.offset - centre))
    offset = Approximation.of(product(back, start - centre), error=float((Interval(drift) * powers.total(1)).hi))
    after = cache(_Distances(powers, offset, eta, inflation).after)
    curve = cache(lambda time: mean_distance(after, time, chain.rate, chain.continuous_time))
    return bounds, [Curve(replace(argument, quantity="distance"), curve)]


def _open(facts: tuple[Fact, ...], reason: str) -> tuple[list[Bound], list[Curve]]:
    return [not_proved("gap", METHOD, STATEMENT, *facts, Fact(_CLAIM, None, reason))], []


def _slowed(chain: LinearChain, factor: Interval) -> float:
    """At least the mean of factor^N, where N counts the steps in one unit of time."""
    loss = (1.0 - factor) * Interval.of(chain.rate)
    return float(((-loss).exp() if chain.continuous_time else 1.0 - loss).hi)


class _Distances:
    """The bound after each count of steps."""

    def __init__(self, powers: Powers, offset: Approximation, eta: Interval, inflation: Interval) -> None:
        self.powers, self.offset, self.inflation, self.size = powers, offset, inflation, len(offset.floats)
        self.stretch, self.spread = 1.0 / (1.0 - eta).sqrt(), cache(self._spread)

    def after(self, count: int) -> float:
        count, factor = self.powers.beyond(count)
        shift = float((self.stretch * self.powers.applied(count, self.offset).norm * factor).hi)
        if shift_distance(shift) == 1:
            return 1.0
        # The whitened W has a norm of at most 1, so fewer steps leave singular values no smaller.
        dropped = max(0, count.bit_length() - 5) if self.size > _SMALL else 0
        total, root = (self.spread(count >> dropped << dropped) * self.inflation * Interval(factor) ** 2).hi
        return normal_distance(shift, float(total), float(root))

    def _spread(self, count: int) -> Interval:
        """Bounds on the sum of the squared singular values s of W^count, and on the root of the sum of s^2."""
        dimension = Interval(float(self.size))
        if not count:
            return Interval(np.array([dimension.hi, dimension.sqrt().hi]))
        power = self.powers.power(count)
        size, error = Interval(power.size), Interval(power.error)
        gram = length(power.floats @ power.floats.T) + size**2 * dimension * EPS
        total, root = (size + error * dimension.sqrt()) ** 2, (gram.sqrt() + error * dimension.sqrt().sqrt()) ** 2
        return Interval(np.array([total.hi, root.hi]))
