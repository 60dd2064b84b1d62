"""What a kind of chain works out on a set of states, before its structure and stationary law are known."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError, internal_error
from mcbound.formula.expr import Expr, add
from mcbound.models.finite_chain import Edges, Operator, States
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import log_error, log_sum_by, magnitude
from mcbound.results import Fact

FAINT_HOLDING = 1e-8
"""1 less the chance of moving has too few digits below this. Yet it may be all that breaks a period."""
_MANY = 10_000


@dataclass(frozen=True, eq=False)
class Transitions:
    """The moves of a chain on some of its states, or on all of them, before `lazy` is applied."""

    states: States
    edges: Edges | None
    holding: Floats
    """The probability of staying put in the whole chain. Exact zeros are 0. Unused where moves are rates."""
    holding_error: float
    exits: Floats
    """Upper bounds on the rates out of a truncation; exactly 0 where there is no way out.

    inf stands for a way out whose rate is not known. `holding` then includes the chance of taking it.
    """
    weights: Logs | None = None
    """The stationary law up to a constant, where the construction gives it."""
    reversible: Fact | None = None
    """Where the construction decides it."""
    exact_rates: Callable[[], Sequence[Expr]] | None = None
    """Each edge's rate as a constant expression. A matrix gives its weights, before rows are scaled."""
    operator: Operator | None = None
    accepted: Floats | None = None
    """For a Metropolis chain, the chance at each state that the proposal is accepted."""
    log_least_ratio: Interval | None = None
    """For an independence sampler, the log of the least proposal/target, both normalised."""
    may_hold: bool = False
    """Some holding that is given as 0 was not shown to be exactly so."""
    is_rescaled: bool = False
    """Each row was divided by its sum, which `exact_rates` leaves out."""
    log_exits: Logs | None = None
    """The rates out of a truncation themselves, where they are known from both sides."""
    unlisted: tuple[int, Callable[[], Edges]] | None = None
    """For an operator, about how many edges it has, and a way to list them after all."""

    def holding_at(self, chances: Floats) -> "Transitions":
        """These transitions with this much more holding. NaN stands for next to none, and perhaps none."""
        unsure = self.may_hold or bool(np.isnan(chances).any())
        return replace(self, holding=self.holding + np.nan_to_num(chances), may_hold=unsure)

    def whole(self) -> "WholeTransitions":
        """These transitions as a chain in their own right. It is an error if any move leaves their states."""
        return WholeTransitions(**vars(self))

    def restricted(self, keep: Bools) -> "Transitions":
        """The transitions among the marked states. Moves to the others become exits."""
        assert self.edges is not None
        edges, exact = self.edges, self.exact_rates
        inner = keep[edges.tails] & keep[edges.heads]
        lost = np.bincount(edges.tails[~inner], np.maximum(edges.rates.data[~inner], 1e-300), edges.size)
        number = np.cumsum(keep) - 1
        labels = self.states.labels and tuple(np.array(self.states.labels, dtype=object)[keep])
        return replace(
            Transitions(**vars(self)),
            states=States(self.states.names, self.states.points[keep], labels),
            edges=sorted_edges(
                int(keep.sum()),
                number[edges.tails[inner]],
                number[edges.heads[inner]],
                edges.log_rates[inner],
                edges.error,
            ),
            holding=self.holding[keep],
            exits=(self.exits + lost * (1 + summing_error(edges)))[keep],
            weights=self.weights and Logs(self.weights.values[keep], self.weights.error),
            exact_rates=exact and (lambda: list(np.array(exact(), dtype=object)[inner])),
            accepted=None if self.accepted is None else self.accepted[keep],
            log_exits=None,
        )

    def rescaled(self) -> "Transitions":
        """The kernel without its exits, each row divided by what is left of its sum."""
        assert self.edges is not None
        edges, rows = self.edges, np.arange(self.edges.size)
        with np.errstate(divide="ignore"):
            log_holding = np.log(self.holding)
        totals = log_sum_by(np.append(edges.tails, rows), np.append(edges.log_rates, log_holding), edges.size)
        # Holding has an absolute error, which counts for more the less of its row is left.
        unsure = (self.holding > 0) | self.may_hold
        if (least := totals[unsure].min(initial=0.0)) < -600:
            raise LimitError("a row keeps under 1e-260 of its sum, too little to rescale; write its moves rescaled")
        share = self.holding_error * math.exp(-least)
        rounding = log_error(int(np.diff(edges.indptr).max()) + 3, magnitude(edges.log_rates) + magnitude(totals) + 40)
        error = 2 * (edges.error + rounding) + (2 * share if share < 0.25 else math.inf)
        return Transitions(
            self.states,
            Edges(edges.indptr, edges.heads, edges.log_rates - totals[edges.tails], error),
            np.exp(log_holding - totals).clip(max=1),
            math.expm1(min(error, 1.0)) + share + 800 * LIBM,
            np.zeros(edges.size),
            exact_rates=self.exact_rates,
            may_hold=self.may_hold,
            is_rescaled=True,
        )


@dataclass(frozen=True, eq=False)
class WholeTransitions(Transitions):
    """Transitions that no move leaves: those of a finite chain or of a closed class, never of a truncation."""

    def __post_init__(self) -> None:
        if self.exits.any():
            raise internal_error("a truncation was taken for a whole chain")


def sorted_edges(size: int, tails: Ints, heads: Ints, log_rates: Floats, error: float) -> Edges:
    """The Edges made of distinct edges that are already in order."""
    index: Any = np.int32 if max(size, len(heads)) < 2**31 - 1 else np.int64
    indptr = np.concatenate([[0], np.cumsum(np.bincount(tails, minlength=size))]).astype(index)
    return Edges(indptr, heads.astype(index), log_rates, error)


@dataclass(frozen=True, eq=False)
class Arcs:
    """Moves in any order. Several may join the same two states."""

    size: int
    tails: Ints
    heads: Ints
    log_rates: Floats
    error: float

    @staticmethod
    def join(size: int, parts: Sequence[tuple[Ints, Ints, Floats]], error: float) -> "Arcs":
        """The moves of several parts together, each given as tails, heads and log rates."""
        empty: tuple[Any, ...] = (np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
        tails, heads, logs = (
            np.concatenate(column, dtype=column[0].dtype) for column in zip(empty, *parts, strict=True)
        )
        return Arcs(size, tails, heads, logs, error)

    def _grouped(self) -> tuple[Ints, Bools]:
        keys = self.tails.astype(np.int64) * self.size + self.heads
        order = np.argsort(keys, kind="stable")
        return order, np.diff(keys[order], prepend=-1) != 0

    def merged(self) -> Edges:
        """The edges, where moves that join the same two states are added up."""
        if len(self.tails) > _MANY:
            # SciPy sorts by counting, which is far quicker. If it added any two moves up, its logs are of no use.
            found = csr_array((self.log_rates, (self.tails, self.heads)), shape=(self.size, self.size))
            if found.nnz == len(self.tails) and found.has_canonical_format:
                index: Any = np.int32 if max(self.size, found.nnz) < 2**31 - 1 else np.int64
                indptr, heads = (part.astype(index, copy=False) for part in (found.indptr, found.indices))
                return Edges(indptr, heads, found.data, self.error)
        order, first = self._grouped()
        logs, error = self.log_rates[order], self.error
        if not first.all():
            groups = np.cumsum(first) - 1
            # Terms are added relative to their largest, so only four roundings are on the scale of the logs.
            error += log_error(4, magnitude(logs) + 40) + log_error(np.bincount(groups).max() - 2, 40)
            logs, order = log_sum_by(groups, logs, int(first.sum())), order[first]
        return sorted_edges(self.size, self.tails[order], self.heads[order], logs, error)

    def merge_exact(self, rates: Sequence[Expr]) -> list[Expr]:
        """The exact rate of each edge of `merged`, from the exact rate of each move."""
        order, first = self._grouped()
        found: list[Expr] = []
        for k, new in zip(order.tolist(), first.tolist(), strict=True):
            found.append(rates[k] if new else add(found.pop(), rates[k]))
        return found


def summing_error(edges: Edges) -> float:
    """The relative error of a state's total rate."""
    degree = int(np.diff(edges.indptr).max(initial=0))
    return float(np.expm1(min(edges.error, 1.0))) + 2 * LIBM + (degree + 2) * EPS


def by_construction(why: str) -> Fact:
    """The fact that a kind of chain is reversible, for this reason."""
    return Fact("the chain is reversible", True, why)
