"""Geodesic paths: uniformly random among those with fewest edges, accumulated as by Brandes.

From a source s, let count(u) be the number of geodesics to u and behind(u) the sum of their lengths. Give
each geodesic to y the weight pi(s) pi(y) / count(y). Let share(v) be the weight of all the ways to go on
from v, and ahead(v) the sum of weight times remaining length. Then an edge (u, v) on a geodesic carries

    count(u) share(v)     and     behind(u) share(v) + count(u) (w(u, v) share(v) + ahead(v)).

The kernel works in plain floats while nothing can leave their range, and otherwise in logs.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mcbound.chains.finite import Edges, FiniteChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.jit import kernel
from mcbound.numerics.logspace import log_add
from mcbound.paths.system import Loads, PathSystem

_RANGE = 660.0
"""Floats reach e^708 either way; the rest is room for sums."""

_BATCH_STEPS = 20_000_000
"""Sources go in batches of about this work, whatever the number of threads, so that results repeat."""


class Geodesic(PathSystem):
    name = "geodesic"

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        super().__init__(chain, edges)
        n, m = chain.size, len(edges.heads)
        # On a complete graph each search ends after one state.
        self.work = 4 * m if m == n * (n - 1) else n * m
        self.work_done = 0

    @cached_property
    def graph(self) -> tuple[memoryview, ...]:
        """Unsigned indices spare the compiled kernel a test for negative ones."""
        arrays = self.edges.indptr, self.edges.tails, self.edges.heads
        return tuple(array.astype(np.uint32).data for array in arrays)

    @cached_property
    def seconds(self) -> float:
        in_floats = min(5e-7 * self.work, 0.02) + 3e-9 * self.work
        if not 0.05 < in_floats < 1e3:
            return in_floats
        log_flow = self.log_pi[self.edges.tails] + self.edges.log_rates
        fits = self._in_floats(range(1), -log_flow, len(log_flow)) is not None
        return in_floats if fits else 10 * in_floats

    def loads(self, log_lengths: Floats) -> Loads:
        n, m = len(self.log_pi), len(log_lengths)
        self.work_done += self.work
        kernel(_brandes, self.work_done)
        count = math.ceil(self.work / max(_BATCH_STEPS, 200 * m))
        batches = [range(n * k // count, n * (k + 1) // count) for k in range(count)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
            parts = (pool.map if count > 1 else map)(lambda batch: self._batch(batch, log_lengths), batches)
            total, log_count = reduce(lambda a, b: (log_add(a[0], b[0]), max(a[1], b[1])), parts)
        # Four passes over the edges, each term of which may feed the next, then a sum over the sources.
        steps = 12 * m + 2 * n
        in_floats = steps * EPS + self.rounding(count + 20, log_lengths, _RANGE)
        in_logs = self.rounding(steps, log_lengths, log_count) if log_count >= 0 else 0.0
        return Loads(total[0::2], total[1::2], in_floats + in_logs)

    def _batch(self, sources: range, log_lengths: Floats) -> tuple[Floats, float]:
        """The two logs for each edge, in turn, and the log of the largest count (-1 if floats sufficed)."""
        total = self._in_floats(sources, log_lengths, self.work_done)
        if total is not None:
            return total, -1.0
        return self._run(sources, self.log_pi, log_lengths, True, math.inf, self.work_done)

    def _in_floats(self, sources: range, log_lengths: Floats, work: float) -> Floats | None:
        room = _RANGE - 2 * np.ptp(self.log_pi) - np.ptp(log_lengths)
        if room <= 0:
            return None
        heaviest, longest = self.log_pi.max(), log_lengths.max()
        mass, lengths, limit = np.exp(self.log_pi - heaviest), np.exp(log_lengths - longest), math.exp(room)
        total, largest = self._run(sources, mass, lengths, False, limit, work)
        if largest > limit:
            return None
        with np.errstate(divide="ignore"):
            total = np.log(total) + 2 * heaviest
        total[1::2] += longest
        return total

    def _run(
        self, sources: range, mass: Floats, lengths: Floats, logs: bool, limit: float, work: float
    ) -> tuple[Floats, float]:
        n, m = len(mass), len(lengths)
        total = np.full(2 * m, -np.inf if logs else 0.0)
        scratch = (
            np.empty(n, np.int32),
            np.empty(n + 1, np.uint32),
            np.empty(m + 1, np.uint32),
            np.empty(4 * n),
        )
        # Plain Python indexes a memoryview several times faster than an array.
        views = tuple(np.ascontiguousarray(array).data for array in (mass, lengths, total, *scratch))
        return total, kernel(_brandes, work)(self.graph, views, sources.start, sources.stop, logs, limit)


def _brandes(graph: Any, views: Any, first: int, last: int, logs: bool, limit: float) -> float:
    """Add some sources' loads to the total. Returns the largest count, at once if it passes the limit."""
    indptr, tails, heads = graph
    mass, lengths, total, depth, queue, found, sums = views
    n = len(mass)
    zero, one = (-math.inf, 0.0) if logs else (0.0, 1.0)

    def add(a: float, b: float) -> float:
        if not logs:
            return a + b
        top, rest = (a, b - a) if a > b else (b, a - b)
        return top + math.log1p(math.exp(rest)) if rest > -40.0 else top

    def times(a: float, b: float) -> float:
        return a + b if logs else a * b

    largest = one
    for source in range(first, last):
        # sums[4v : 4v + 4] holds count, behind, share and ahead.
        for v in range(n):
            depth[v] = n
            sums[4 * v] = sums[4 * v + 1] = sums[4 * v + 3] = zero
        depth[source], queue[0], sums[4 * source] = 0, source, one

        # A search that lists the edges on geodesics. It has no branch that the processor could mispredict.
        done, reached, edges = 0, 1, 0
        while done < reached and (reached < n or depth[queue[done]] < depth[queue[n - 1]]):
            u = queue[done]
            done += 1
            level = depth[u] + 1
            for e in range(indptr[u], indptr[u + 1]):
                v = heads[e]
                seen = depth[v]
                queue[reached], found[edges] = v, e
                reached += seen == n
                edges += seen >= level
                depth[v] = min(seen, level)

        for k in range(edges):
            e = found[k]
            u, v = 4 * tails[e], 4 * heads[e]
            count = sums[u]
            sums[v] = add(sums[v], count)
            sums[v + 1] = add(sums[v + 1], add(sums[u + 1], times(count, lengths[e])))

        for v in range(n):
            count = sums[4 * v]
            largest = max(largest, count)
            pair = times(mass[source], mass[v])
            sums[4 * v + 2] = pair - count if logs else pair / count
        if largest > limit:
            break

        for k in range(edges - 1, -1, -1):
            e = found[k]
            u, v = 4 * tails[e], 4 * heads[e]
            count, share = sums[u], sums[v + 2]
            ahead = add(sums[v + 3], times(share, lengths[e]))
            sums[u + 2] = add(sums[u + 2], share)
            sums[u + 3] = add(sums[u + 3], ahead)
            total[2 * e] = add(total[2 * e], times(count, share))
            total[2 * e + 1] = add(total[2 * e + 1], add(times(sums[u + 1], share), times(count, ahead)))
    return largest
