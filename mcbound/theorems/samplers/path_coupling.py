"""Path coupling for single-site samplers, in Dobrushin's form (Bubley and Dyer; Dyer, Goldberg and Jerrum).

The updates are extended to all configurations, legal or not. Any two are joined by changing one site at a time, so the
laws of site i's next value from x and y are at most the sum of A(i, j) apart, over the j at which x and y differ.
Update the same site in two runs, and couple its two laws maximally. The chances p that the runs differ at each site
then go to at most M p, where M = (1 - c) I + c B. With the second run stationary, and N binomial(k, c),

    TV(k) <= sum of M^k 1 = E[sum of B^N 1].

In continuous time N is Poisson(c k). If B w <= r w and B^m 1 <= a r^m w, the sum of B^j 1 is at most a r^j sum(w) for
all j >= m, and E[r^N] = (1 - c (1 - r))^k. The earlier sums are computed. If r < 1 there is thus one stationary law,
so the support is one class. No eigenvalue but the 1 can fall more slowly than the distance, and for a reversible
chain the eigenvalues give the gap and beta.

For the upper end, test a function of one site that is not constant. Under a Gibbs random scan its Dirichlet form is at
most 1/n of its variance. For Metropolis take the indicator of a value, with mass m: the flow is at most min(m, 1 - m)
times the site's rate of leaving.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from mcbound.models.samplers.site_factors import SiteFactors
from mcbound.models.samplers.site_updates import SiteUpdates
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.jit import kernel
from mcbound.results import Bound, Fact, rejected
from mcbound.theorems.decay import Decay, decay_from_margin
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.samplers.influence_matrix import Influences

METHOD = "path coupling"
STATEMENT = (
    "Let A(i, j) bound the total variation between the laws of site i after its update, from any two configurations "
    "that differ at site j alone. Two runs can be coupled so that a step takes the chances p that they differ at each "
    "site to at most M p. Here M = (1 - c) I + c B, and B is A, the product of its row updates for a sweep, or A "
    "rescaled by each site's rate for Metropolis. So from every start TV(k) <= the sum of M^k 1, with e^(k (M - I)) "
    "for M^k in continuous time. If B w <= r w for some w > 0 and r < 1, that falls as (1 - c (1 - r))^k, or as "
    "e^(-c (1 - r) k), and a reversible chain has gap >= c (1 - r) (Dobrushin; Bubley and Dyer)."
)
UPPER_METHOD = "a function of one site"
UPPER_STATEMENT = (
    "If some site is not constant, a Gibbs random scan of n sites has gap <= (1 - lazy)/n, and a Metropolis sampler "
    "has a gap of at most twice the largest chance, or rate, of proposing to change that site."
)
VALID = "the target is valid, and is a product of local factors and mean fields"
CONTRACTS = "the sites' influences contract"

_LEAST_RATIO = 1e-12


@dataclass(frozen=True)
class Witness:
    """A state of positive target, by the place of each site's value, and a positive weight for each site."""

    state: Sequence[int]
    weights: Floats
    products: int = 0
    """How many of the sums of B^m 1 to compute at most."""


def _sweep(starts: Any, columns: Any, entries: Any, p: Any, rounding: float) -> None:
    for i in range(len(p)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += entries[k] * p[columns[k]]
        p[i] = total * rounding + 1e-290


def times(found: Influences, p: Floats) -> Floats:
    """Return B p, rounded up, for p >= 0."""
    matrix = found.matrix
    rounding = 1 + (int(np.diff(matrix.indptr).max()) + 4) * EPS
    if not found.is_sweep:
        return np.asarray(matrix @ p * rounding + 1e-290)
    p = p.copy()
    kernel(_sweep, matrix.nnz + len(p))(matrix.indptr, matrix.indices, matrix.data, p, rounding)
    return p


def _valid(target: SiteFactors, state: Sequence[int]) -> Fact | None:
    is_state = len(state) == len(target.values) and all(
        0 <= k < len(v) for k, v in zip(state, target.values, strict=True)
    )
    if not (is_state and target.is_legal(state)):
        return None
    counts = f"its {len(target.factors):,} tables and {len(target.fields):,} mean fields"
    return Fact(VALID, True, f"{counts} are finite and not negative everywhere, and all are positive at one state")


@np.errstate(all="ignore")
def _contraction(target: SiteFactors, found: Influences, witness: Witness) -> tuple[Bound, float, Fraction] | None:
    """The argument, r and c (1 - r), if the witness passes."""
    w, valid = np.asarray(witness.weights, float), _valid(target, witness.state)
    if valid is None or w.shape != (len(target.names),) or not np.all((w >= 1e-120) & (w <= 1e120)):
        return None
    if not (ratio := float(np.maximum(up(np.max(times(found, w) / w)), _LEAST_RATIO))) < 1:
        return None
    facts = valid, Fact(CONTRACTS, True, "B w <= r w was checked at every site, with outward rounding")
    numbers = ("sites", len(w)), ("c", float(found.pace)), ("r", ratio)
    argument = Bound("distance", METHOD, STATEMENT, facts, numbers=numbers, vectors=(("w", w),))
    return argument, ratio, found.pace * (1 - Fraction(ratio))


def verify_gap(chain: SiteUpdates, target: SiteFactors, generator: Influences, witness: Witness) -> Bound:
    """Return the lower end of the gap. A sweep has none, since it is not reversible."""
    if chain.is_sweep or (checked := _contraction(target, generator, witness)) is None:
        return rejected("gap", METHOD, STATEMENT)
    argument, _, loss = checked
    reversible = Fact("the chain is reversible", True, "each site's update keeps detailed balance")
    return replace(argument, quantity="gap", facts=(*argument.facts, reversible), lower=float(Interval.of(loss).lo))


def verify_upper(chain: SiteUpdates, target: SiteFactors, state: Sequence[int], site: int) -> Bound:
    """Return the upper end of the gap, given a legal state at which this site has another legal value."""
    valid = _valid(target, state)
    if chain.is_sweep or valid is None or np.count_nonzero(target.conflicts(state, site) == 0) < 2:
        return rejected("gap", UPPER_METHOD, UPPER_STATEMENT)
    most = 2 * chain.proposals[site].leaving if chain.proposals else Fraction(1, len(state))
    varies = Fact("some site is not constant", True, f"two states of positive target differ at {target.names[site]}")
    upper = float(Interval.of(most * chain.activity).hi)
    return Bound("gap", UPPER_METHOD, UPPER_STATEMENT, (valid, varies), upper=upper, numbers=(("sites", len(state)),))


def verify(
    chain: SiteUpdates, target: SiteFactors, step: Influences, witness: Witness
) -> tuple[list[Bound], Curve | None]:
    """Return the bounds on the contraction and on beta, and the bound on total variation from every start."""
    if (checked := _contraction(target, step, witness)) is None:
        return [rejected("contraction", METHOD, STATEMENT)], None
    argument, ratio, loss = checked
    least = float(Interval.of(loss).lo)
    decay = Decay(least) if chain.continuous_time else decay_from_margin(least, ())
    bounds = [replace(argument, quantity=name, upper=decay.beta) for name in ("contraction", "beta")]
    w, p, sums = np.asarray(witness.weights, float), np.ones(len(target.names)), list[float]()
    # Here p is at least B^m 1 / r^m, and `later` is at least its sum for this m and all later ones.
    while True:
        later, now = float((Interval(w).sum() * up(np.max(p / w))).hi), float(Interval(p).sum().hi)
        if len(sums) >= witness.products or later <= now * 1.0001 or not later < 1e280:
            break
        sums.append(now)
        p = up(times(step, p) / ratio)
    excess = np.maximum(up(np.array(sums) - later), 0.0)
    numbers = (*argument.numbers, ("m", len(sums)), ("the sum of B^j 1 / r^j for j >= m, at most", later))
    log_size = float(Interval(later).log().hi)
    curve = partial(_distance, decay, log_size, excess, ratio, step.pace, chain.continuous_time)
    return bounds[: 1 if chain.is_sweep else 2], Curve(replace(argument, numbers=numbers), curve)


def _distance(
    decay: Decay, log_size: float, excess: Floats, ratio: float, pace: Fraction, continuous_time: bool, time: Time
) -> float:
    """The geometric term, plus the sum over m of P(N = m) r^m excess(m)."""
    k = min(time, 10**250)  # The bound at an earlier time holds too.
    main = decay.shrink(log_size, k)
    if k == 0 or main == 1:
        return 1.0
    if not len(excess):
        return main
    m = np.arange(len(excess) if continuous_time else min(len(excess), int(k) + 1))
    if continuous_time:
        if not 1e-250 < (mean := pace * k) < 1e250:
            return min(1.0, float(up(main + Interval(excess).sum().hi * (1.0 if mean < 1 else 1e-300))))
        factors, rest = np.full(len(m) - 1, float(mean)), np.full(len(m), -float(mean))
    elif pace == 1:
        return min(1.0, float(up(main + (Interval(ratio) ** int(k) * excess[int(k)]).hi))) if k < len(excess) else main
    else:
        left = np.array([float(k - j) for j in m.tolist()])
        stay = math.log1p(-float(pace)) if 2 * pace < 1 else math.log(1 - pace)
        factors, rest = left[:-1] * float(pace), left * stay
    steps = np.concatenate([[0.0], np.log(factors * ratio / m[1:])])
    # Each logarithm is off by a few roundings of 1 and of itself, and their running sum by m more.
    error = (len(m) + 16) * (EPS + LIBM) * (np.cumsum(np.abs(steps) + 1) + np.abs(rest))
    terms = np.exp(np.clip(np.cumsum(steps) + rest + error, -700.0, 0.0)) * excess[: len(m)]
    return min(1.0, float(up(main + terms.sum(), (len(m) + 4) * (EPS + LIBM))))
