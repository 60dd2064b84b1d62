"""Theorem 5's constants for linear paths on R^m, by a search over edges. They are estimates, not bounds.

The path from x to y takes L = max(1, floor(|y - x| / s)) equal steps, so its Jacobian is L^-m. An edge
(z, w) with d = w - z lies on the paths from z - i d to w + j d, where L = i + j + 1, if |d| < s (1 + 1/L),
and for L > 1 also |d| >= s. With Q(z, w) = h(z) f_z(w), the constants are the essential suprema of

    eta = sum h(x) h(y) L^m / Q,    K = the same with L^(m + 1),    kappa = sum h(x) h(y) L^m (sum of 1/Q on the path).

The paper prints a Jacobian in kappa's inner sum too, which would make the bound false.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, log_proposal

NAMES = ("eta", "K", "kappa")

_WORK = 400_000
"""Points on lines, in one batch of edges."""
_INSIDE = 1 - 1e-9
"""Suprema are limits: as an edge nears the length at which its paths change."""


@dataclass(frozen=True)
class Worst:
    """The log of the greatest congestion found, and the two ends of its edge."""

    log: float
    tail: Floats
    head: Floats


@dataclass(frozen=True, eq=False)
class LinearPaths:
    """Straight paths within a window, each cut into equal steps of about `step`."""

    chain: PartitionedChain
    window: Boxes
    step: float

    @property
    def reach(self) -> int:
        """The most steps in a path."""
        return max(1, math.floor(math.hypot(*self.window.widths[0]) / self.step))

    @property
    def _edges(self) -> int:
        """How many to try at once."""
        return max(int(_WORK / self.reach / (1 + self.chain.target.size / 50)), 200)

    @np.errstate(all="ignore")
    def loads(self, tails: Floats, moves: Floats) -> Floats:
        """Return the log of each constant's term, one row a constant, for the edges from `tails` by `moves`."""
        chain, n, size = self.chain, self.reach, tails.shape[1]
        assert not isinstance(chain.moves, Gibbs)
        line = tails[:, None] + np.arange(1 - n, n + 1)[:, None] * moves[:, None]
        inside = ((line >= self.window.lo) & (line <= self.window.hi)).all(axis=2)
        logs = np.full(inside.shape, -math.inf)
        logs[inside] = log_at(chain.target, line[inside]) - chain.partition.log_total
        x, y = line[:, :-1], line[:, 1:]
        flows = np.minimum(
            logs[:, :-1] + log_proposal(chain.moves, x, y), logs[:, 1:] + log_proposal(chain.moves, y, x)
        )
        costs = np.nan_to_num(-flows - math.log(chain.proposal_rate), nan=math.inf, posinf=math.inf)
        length = np.linalg.norm(moves, axis=1) / self.step
        most = np.where(length < 1, 1, np.minimum(np.ceil(1 / (length - 1)) - 1, n)).astype(int)
        # Outward from the edge: the densities, and their products with the cost of getting there.
        before, after, own = logs[:, n - 1 :: -1], logs[:, n:], costs[:, n - 1]
        left = _times(before, np.logaddexp.accumulate(costs[:, n - 1 :: -1], axis=1))
        onward = np.hstack([np.full((len(tails), 1), -math.inf), costs[:, n:]])
        right = _times(after, np.logaddexp.accumulate(onward, axis=1))
        eta, k = (_times(_pairs(before, after, most, power), own) for power in (size, size + 1))
        kappa = np.logaddexp(_pairs(left, after, most, size), _pairs(before, right, most, size))
        return np.where(length < 2, [eta, k, kappa], -math.inf)

    def on_grid(self, counts: list[int]) -> list[Worst]:
        """Return the worst edges that start at the midpoints of so many even cells, if that many are affordable."""
        size, lo, hi = len(counts), self.window.lo[0], self.window.hi[0]
        moves = self._moves(counts[0])
        room = max(self._edges // (2 * len(moves)), 2) ** (1 / size)
        counts = [min(count, math.ceil(room)) for count in counts]
        points = lo + (hi - lo) * product([(np.arange(count) + 0.5) / count for count in counts])
        return self._worst(points.repeat(len(moves), axis=0), np.tile(moves, (len(points), 1)))

    def supremum(self) -> list[Worst]:
        """Return each constant's worst edge, closing in on it from a grid and from lines that end on the boundary."""
        size, lo, hi = len(self.window.lo[0]), self.window.lo[0], self.window.hi[0]
        random = np.random.default_rng(0)
        count = self._edges // 4
        moves = self._moves(64)
        moves = moves[random.integers(len(moves), size=count)]
        ends = np.clip(lo + (hi - lo) * random.uniform(-0.3, 1.3, (count, size)), lo, hi)
        tails = ends + moves * random.integers(-self.reach, self.reach, (count, 1), endpoint=True)
        found = [
            max(pair, key=_log) for pair in zip(self.on_grid([400] * size), self._worst(tails, moves), strict=True)
        ]
        for spread in self.step * 0.5 ** np.arange(0, 20, 1 / size):
            tails, heads = (
                np.repeat([getattr(worst, end) for worst in found], count := 50 * size, axis=0)
                for end in ("tail", "head")
            )
            shift, turn = spread * random.standard_normal((2, *tails.shape)) * (random.random((2, *tails.shape)) < 0.6)
            moves = heads - tails + turn * 0.3
            keep = random.random(len(moves)) < 0.4
            moves[keep] *= (np.linalg.norm(heads - tails, axis=1) / np.linalg.norm(moves, axis=1))[keep, None]
            found = [max(pair, key=_log) for pair in zip(found, self._worst(tails + shift, moves), strict=True)]
        return found

    def _moves(self, count: int) -> Floats:
        """Even lengths and those at which paths change, in every direction."""
        size = len(self.window.lo[0])
        longest = min(2.0, math.hypot(*self.window.widths[0]) / self.step)
        steps = np.unique(np.geomspace(1, self.reach, 12 // size).round())
        lengths = np.append(np.linspace(0, longest, min(count, 40 // size**2) + 1)[1:], 1 + 1 / steps) * _INSIDE
        lengths = self.step * np.append(lengths, 1 / _INSIDE)
        angles = np.linspace(0, math.pi, 12, endpoint=False) if size > 1 else np.zeros(1)
        angles += 1e-7 * np.sin(2 * angles)  # Off the diagonals, along which an edge of the support may run.
        return np.reshape(
            lengths[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])[:, :size], (-1, size)
        )

    def _worst(self, tails: Floats, moves: Floats) -> list[Worst]:
        blocks = np.array_split(np.arange(len(tails)), math.ceil(len(tails) * self.reach / _WORK))
        logs = np.hstack([self.loads(tails[rows], moves[rows]) for rows in blocks])
        return [
            Worst(float(row[k]), tails[k], tails[k] + moves[k])
            for row, k in zip(logs, logs.argmax(axis=1), strict=True)
        ]


def _log(worst: Worst) -> float:
    return worst.log


def _times(a: Floats, b: Floats) -> Floats:
    """A product of logs in which 0 * inf is 0."""
    return np.where((a == -math.inf) | (b == -math.inf), -math.inf, a + b)


def _pairs(before: Floats, after: Floats, most: Floats, power: int) -> Floats:
    """The log of the sum of before[i] after[j] (i + j + 1)^power, over i + j + 1 <= most."""
    index = np.arange(before.shape[1])
    last = most[:, None] - 1 - index
    total = np.full(before.shape, -math.inf)
    for k in range(power + 1):
        weighted = _times(after, k * np.log(index)) if k else after
        partial = np.take_along_axis(np.logaddexp.accumulate(weighted, axis=1), np.maximum(last, 0), axis=1)
        total = np.logaddexp(total, partial + math.log(math.comb(power, k)) + (power - k) * np.log(index + 1))
    return np.asarray(np.logaddexp.reduce(np.where(last >= 0, _times(before, total), -math.inf), axis=1))
