"""The constant eta of a product of birth-death chains, for paths that move one coordinate at a time.

A coordinate path crosses an edge of axis k when the earlier coordinates are already those of its end, and the later
ones still those of its start. Summing over the free coordinates leaves the load of that axis's own chain. Symmetric
paths multiply it by P(X < u) + P(X <= u), where u is the edge's earlier coordinates, in lexicographic order. That is
largest when u is the last of them all.
"""

import math
from dataclasses import dataclass

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, rejected
from mcbound.theorems.countable import line_paths
from mcbound.theorems.countable.infinite_paths import constant_bound

STATEMENT = (
    "On a product of birth-death chains with coordinate paths, eta is the largest of the axes' own. With symmetric "
    "coordinate paths, an axis's eta is first multiplied by 2 - p, where p is the chance that every earlier "
    f"coordinate is at its upper end. {line_paths.STATEMENT}"
)
_MOST_SUMMED = 100_000


@dataclass(frozen=True)
class Witness:
    """For each axis, the window of states whose edges are summed one by one."""

    windows: tuple[tuple[int, int], ...]


def verify(chain: CountableChain, facts: Facts, paths: str, witness: Witness) -> Bound:
    """An upper bound on eta."""
    refusal = rejected("eta", f"{paths} paths, eta", STATEMENT)
    if paths not in ("coordinate", "coordinate-symmetric") or not 0 < len(chain.factors) == len(witness.windows):
        return refusal
    eta, p = 0.0, Interval(1.0)
    numbers: list[tuple[str, float | str]] = []
    for rates, window in zip(chain.factors, witness.windows, strict=True):
        if rates.low < rates.high:
            own = (
                max(line_paths.largest_terms(rates, window, "eta", None)[:2]) if rates.has_window(window) else math.inf
            )
            if own == math.inf:
                return refusal
            eta = max(eta, float(((2 - p) * own).hi) if paths == "coordinate-symmetric" else own)
            numbers.append((f"eta of {rates.name} alone, from {rates.describe(window)}", own))
        p = p * _top_mass(rates)
    return constant_bound(facts, paths, "eta", STATEMENT, eta, numbers)


def _top_mass(rates: BirthDeathRates) -> Interval:
    """An enclosure of pi at the upper end of the range, which is 0 if it has none."""
    if not rates.high - rates.low < _MOST_SUMMED:
        return Interval(0.0, 1.0)
    logs = rates.logs(int(rates.low), int(rates.high)).enclosure()
    return (logs[-1] - logs.log_sum_exp()).exp()
