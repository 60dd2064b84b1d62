"""The distance of a birth-death chain from its worst start, through its eigenvalues and with no stepping.

Let l_1 < ... < l_n be the eigenvalues of I - P, or of -L, past the 0. In discrete time they must be at most 1. The
products of (I - (I - P)/l_j) over the largest few l_j are Markov kernels (Micchelli and Willoughby), and the whole
product has every row equal to pi. So from any start the law at time k is a mixture that gives pi the weight P(T <= k),
where T adds independent geometric or exponential times G_j of rates l_j (Diaconis and Fill; Fill 2009).

For 0 < t < l_1, P(G_1 > m) <= (1 - t)^m at every integer m, and the mean of (1 - t)^-G_j is l_j/(l_j - t). The same
holds with e^-t in continuous time. So P(T > k) <= (1 - t)^k times the product of l_j/(l_j - t) over j >= 2.

With p_x the rate from x to x + 1 and q_x the rate back, the l_j are the eigenvalues of the tridiagonal matrix A with
p_x + q_x on its diagonal and sqrt(q_x p_(x+1)) beside it. Its determinant is the product of the q_x over pi(0).
The pivots of A - t are q_x (1 + r_x), where r_x = (p_x r_(x-1)/(1 + r_(x-1)) - t)/q_x, and r_0 = (p_0 - t)/q_0.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay, decay_from_margin
from mcbound.theorems.envelope import Envelope

METHOD = "separation"
STATEMENT = (
    "Let l_1 < l_2 < ... be the nonzero eigenvalues of I - P for a birth-death chain whose P has no negative "
    "eigenvalue. From any start, the separation from pi at step k, and so the distance, is at most the chance that a "
    "sum of independent geometric times with rates l_j exceeds k (Diaconis and Fill). For 0 < t < l_1 that is at most "
    "C (1 - t)^k, where C is the product of l_j/(l_j - t) over j >= 2. In continuous time, read -L for I - P and e^-t "
    "for 1 - t."
)

_LARGEST_LOG = 150.0
"""With log rates and log t within this, no product below overflows, and `_SLACK` covers any that underflows."""
_SLACK = 1e-200


@dataclass(frozen=True)
class Witness:
    """The rate t, which must lie below the gap."""

    rate: float


def verify(chain: WholeChain, gap: Bound, witness: Witness) -> Envelope | None:
    """Return the bound from every start, or None. Only the upper end of `gap`, a bound on this chain's, is used."""
    edges, t = chain.edges, witness.rate
    if edges is None or edges.line is None or gap.quantity != "gap" or not 0 < t < gap.upper:
        return None
    if not (max(np.abs(edges.log_rates).max(), abs(math.log(t))) < _LARGEST_LOG and edges.error < 1e-3):
        return None
    # This covers two rates, and the few roundings of each term in a recurrence.
    error = 3 * (edges.error + LIBM) + 8 * EPS
    up, down = np.exp(edges.line[0]), np.exp(edges.line[1])
    if chain.holding is not None and not _is_positive(chain.holding - chain.holding_error, up * down * (1 + error)):
        return None
    if (ratios := _pivot_ratios(up / down, t / down * (1 + error), error)) is None:
        return None
    logs = np.log1p(ratios)
    log_pivots = Interval.around(float(logs.sum()), 2 * (LIBM + len(logs) * EPS) * float(np.abs(logs).sum()))
    log_size = -Interval.around(chain.log_pi[0], chain.pi_error) - log_pivots
    if gap.upper < math.inf:  # The factor of l_1 is at least that of any larger number.
        log_size += Interval.of(1 - Fraction(t) / Fraction(gap.upper)).log()
    if not math.isfinite(log_c := float(log_size.hi)):
        return None
    facts = [*ListedChain(chain, None).hypotheses, *gap.facts]
    facts.append(Fact("t is below the gap", True, "every pivot of the shifted tridiagonal matrix is positive"))
    if not chain.continuous_time:
        facts.append(Fact("P has no negative eigenvalue", True, "every pivot of P is positive"))
    numbers = (("t", t), ("gap, at most", gap.upper), ("log C, at most", log_c))
    source = Bound("distance", METHOD, STATEMENT, tuple(facts), numbers=numbers)
    decay = Decay(t) if chain.continuous_time else Decay(decay_from_margin(t, ()).rate)
    return Envelope(source, Fraction(0), 0.0, log_c, decay)


def _is_positive(holding: Floats, products: Floats) -> bool:
    """Whether P has positive pivots, from lower bounds on its diagonal and upper bounds on each p_x q_x."""
    pivot = 1.0
    for stay, product in zip((holding * (1 - 4 * EPS)).tolist(), [0.0, *products.tolist()], strict=True):
        pivot = (stay - product / pivot) * (1 - 4 * EPS)
        if not pivot > _SLACK:
            return False
    return True


def _pivot_ratios(odds: Floats, shifts: Floats, error: float) -> Floats | None:
    """Lower bounds on the r_x, each of which rises with the last. None unless all of them are above -1."""
    share, found = 1.0, []
    for ratio, shift in zip(odds.tolist(), shifts.tolist(), strict=True):
        term = ratio * share
        r = term - abs(term) * error - shift - _SLACK
        if not r > -1:
            return None
        found.append(r)
        share = r / (1 + r)
    return np.array(found)
