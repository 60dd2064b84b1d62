"""How nearly a chain that moves one coordinate at a time keeps the order of a product of ordered sets.

Take states x < y that differ by one place in one coordinate. The *defect* bounds the chance, or the rate, with which a
coupled step from the two ends out of order. A monotone chain has none, but rates that are equal are known only to
their rounding, so the defect is bounded and paid for, and never taken to be 0.

Functions of the state are arrays with one axis a coordinate. `signs` holds -1 for each axis whose order is reversed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mcbound.models.finite_chain import Edges, FiniteChain, Scan
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.logspace import magnitude

_MOST_ENTRIES = 3e7
_UNDERFLOW = 1e-290
"""More than all the rates and products that underflow can add up to, for a function of range at most 1."""


class SiteDynamics(Protocol):
    """A chain on a full product, whose steps are made of moves in one coordinate."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of values of each coordinate."""

    def defect(self, signs: tuple[int, ...]) -> float:
        """Return an upper bound on the defect of every such pair; inf if no coupling is found."""

    def drift(self, h: Floats) -> tuple[Floats, Floats | float]:
        """Return Ph - h, or Lh, and a bound on its error. h must lie within [-1, 1]."""


def site_dynamics(chain: FiniteChain) -> SiteDynamics | None:
    """Return the chain as such, or None if its states are no full product or a move changes two coordinates."""
    points = chain.states.points
    shape = tuple(len(np.unique(column)) for column in points.T)
    if math.prod(shape) != chain.size or len(shape) > 30:
        return None
    for axis, column in enumerate(points.T):  # Each coordinate must vary along its own axis alone.
        values = column.reshape(math.prod(shape[:axis]), shape[axis], -1)
        if np.any(values != values[:1, :, :1]):
            return None
    if chain.scan:
        fits = chain.size * len(shape) <= _MOST_ENTRIES and chain.pi_error < 1e-3
        return _Gibbs(chain, chain.scan, shape) if fits else None
    if (edges := chain.edges) is None or not edges.error < 1e-3 or edges.log_rates.max() > 300:
        return None
    jumps, changed = [], np.zeros(len(edges.heads), dtype=np.int8)
    for axis, count in enumerate(shape):
        places = (np.arange(chain.size) // math.prod(shape[axis + 1 :]) % count).astype(np.int32)
        moved = np.flatnonzero(lengths := places[edges.heads] - places[edges.tails])
        changed[moved] += 1
        jumps.append((moved, lengths[moved]))
    entries = 2 * chain.size * sum(int(np.abs(lengths).max(initial=1)) for _, lengths in jumps)
    return (
        _Moves(edges, chain.continuous_time, shape, jumps) if changed.max() == 1 and entries < _MOST_ENTRIES else None
    )


def pairs(values: Floats, axis: int, sign: int) -> tuple[Floats, Floats]:
    """Return the values at the lower and at the upper state of each pair that differs along this axis."""
    before = (slice(None),) * axis
    first, second = values[(*before, slice(None, -1))], values[(*before, slice(1, None))]
    return (first, second) if sign > 0 else (second, first)


def _excess(less: Floats, more: Floats, error: float) -> Floats:
    """A bound on how far one rate exceeds another, summed over the last axis. Both have this relative error."""
    return np.asarray(np.maximum(less * (1 + error) - more * (1 - error), 0.0).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class _Moves:
    """Listed rates. Each coordinate and direction has its own share of a step, in which jumps pair off by length."""

    edges: Edges
    continuous_time: bool
    shape: tuple[int, ...]
    jumps: list[tuple[Any, Any]]
    """For each axis, the edges along it and their signed lengths."""

    @cached_property
    def _error(self) -> float:
        return 2 * (self.edges.error + LIBM + (int(np.diff(self.edges.indptr).max()) + 8) * EPS)

    def _tails(self, signs: tuple[int, ...]) -> Iterator[tuple[int, int, Floats]]:
        """For each axis and direction, each state's rate of a jump of at least 1, 2, ... places."""
        for axis, (moved, lengths) in enumerate(self.jumps):
            for direction in (1, -1):
                ahead = lengths * direction * signs[axis]
                edges, ahead = moved[ahead > 0], ahead[ahead > 0]
                rates = np.zeros((self.edges.size, int(ahead.max(initial=1))))
                rates[self.edges.tails[edges], ahead - 1] = np.exp(self.edges.log_rates[edges])
                yield axis, direction, rates[:, ::-1].cumsum(axis=1)[:, ::-1].reshape(*self.shape, -1)

    def defect(self, signs: tuple[int, ...]) -> float:
        tails, worst = list(self._tails(signs)), 0.0
        for axis, sign in enumerate(signs):
            defect, shares = np.zeros(1), np.zeros(1)
            for along, direction, rates in tails:
                behind, ahead = pairs(rates, axis, sign * direction)
                shares = shares + np.maximum(behind[..., 0], ahead[..., 0])
                if along == axis:  # The state behind has one place to spare.
                    behind, ahead = behind[..., 1:], ahead[..., :-1]
                defect = defect + _excess(behind, ahead, self._error)
            if not self.continuous_time and shares.max(initial=0.0) * (1 + self._error + 64 * EPS) > 1:
                return math.inf
            worst = max(worst, float(defect.max(initial=0.0)))
        return 2 * worst + _UNDERFLOW

    def drift(self, h: Floats) -> tuple[Floats, Floats]:
        edges, flat = self.edges, h.ravel()
        terms = edges.rates.data * (flat[edges.heads] - flat[edges.tails])
        total, size = (np.bincount(edges.tails, x, edges.size).reshape(self.shape) for x in (terms, np.abs(terms)))
        return np.asarray(total, float), size * self._error + _UNDERFLOW


@dataclass(frozen=True, eq=False)
class _Gibbs:
    """A Gibbs sampler. Both states update the same coordinate, by the same quantile of their conditional laws."""

    chain: FiniteChain
    scan: Scan
    shape: tuple[int, ...]

    @cached_property
    def _conditionals(self) -> list[Floats]:
        logs = self.chain.log_pi.reshape(self.shape)
        weights = (np.exp(logs - logs.max(axis=axis, keepdims=True)) for axis in range(len(self.shape)))
        return [weight / weight.sum(axis=axis, keepdims=True) for axis, weight in enumerate(weights)]

    @cached_property
    def _error(self) -> float:
        """The relative error of a sum of conditional chances. A weight and the total each bring theirs."""
        return 3 * (self.chain.pi_error + EPS * magnitude(self.chain.log_pi) + LIBM + (max(self.shape) + 8) * EPS)

    def defect(self, signs: tuple[int, ...]) -> float:
        total = 0.0
        for along, chances in enumerate(self._conditionals):
            below = np.moveaxis(chances, along, -1)[..., :: signs[along]].cumsum(axis=-1)[..., :-1]
            others = (pairs(below, axis - (axis > along), sign) for axis, sign in enumerate(signs) if axis != along)
            total += max((float(_excess(y, x, self._error).max(initial=0.0)) for x, y in others), default=0.0)
        # Within a sweep the two states may draw apart, but a chain of at most this many pairs still joins them.
        total *= sum(self.shape) if self.scan.systematic else 1 / len(self.shape)
        return 2 * float(1 - self.scan.lazy) * total + _UNDERFLOW

    def drift(self, h: Floats) -> tuple[Floats, float]:
        count, move = len(self.shape), float(1 - self.scan.lazy)
        if self.scan.systematic:
            mean = h
            for axis in reversed(range(count)):
                mean = (self._conditionals[axis] * mean).sum(axis=axis, keepdims=True)
        else:
            mean = np.zeros(self.shape)
            for axis, chances in enumerate(self._conditionals):
                mean += (chances * h).sum(axis=axis, keepdims=True) / count
        return move * (mean - h), 2 * move * (count + 1) * self._error + _UNDERFLOW
