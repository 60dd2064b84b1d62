"""Geodesic paths: uniformly random among those with fewest edges, accumulated as by Brandes.

From a source s, let count(u) be the number of geodesics to u and behind(u) the sum of their lengths. Give
each geodesic to y the weight pi(s) pi(y) / count(y). Let share(v) be the weight of all the ways to go on
from v, and ahead(v) the sum of weight times remaining length. Then an edge (u, v) on a geodesic carries

    count(u) share(v)     and     behind(u) share(v) + count(u) (w(u, v) share(v) + ahead(v)).

The kernel works in plain floats while nothing can leave their range, and otherwise in logs. The two
products above may underflow harmlessly: each edge is the one geodesic between its ends, a far larger load.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mcbound.job import cores
from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.jit import kernel
from mcbound.numerics.logspace import log_add
from mcbound.paths.system import Loads, PathSystem

_RANGE = 660.0
"""Floats reach e^708 either way; the rest is room for sums."""

_BATCH_STEPS = 20_000_000
"""Sources go in batches of about this work, whatever the number of threads, so that results repeat."""


class Geodesic(PathSystem):
    """The shortest paths, each pair choosing among its own at random."""

    name = "geodesic"

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        super().__init__(chain, edges)
        n, m = chain.size, len(edges.heads)
        # On a complete graph each search ends after one state.
        self.work = 4 * m if m == n * (n - 1) else n * m

    @cached_property
    def graph(self) -> tuple[memoryview, ...]:
        """Unsigned indices spare the compiled kernel a test for negative ones."""
        arrays = self.edges.indptr, self.edges.tails, self.edges.heads
        return tuple(array.astype(np.uint32).data for array in arrays)

    @cached_property
    def seconds(self) -> float:
        """About how long `loads` takes."""
        in_floats = min(5e-7 * self.work, 0.02) + 4e-9 * self.work
        if not 0.05 < in_floats < 1e3:
            return in_floats
        log_flow = self.log_pi[self.edges.tails] + self.edges.log_rates
        fits = self._in_floats(range(1), -log_flow) is not None
        return in_floats if fits else 10 * in_floats

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        n, m = len(self.log_pi), len(log_lengths)
        kernel(_brandes, self.work)  # Before the threads start, so that they share one compilation.
        count = math.ceil(self.work / max(_BATCH_STEPS, 200 * m))
        batches = [range(n * k // count, n * (k + 1) // count) for k in range(count)]
        pool = ThreadPoolExecutor(min(cores(), 16))
        try:
            parts = (pool.map if count > 1 else map)(lambda batch: self._batch(batch, log_lengths), batches)
            total, log_count = reduce(lambda a, b: (log_add(a[0], b[0]), max(a[1], b[1])), parts)
        finally:
            pool.shutdown(cancel_futures=True)  # An interrupt must not wait for the remaining batches.
        # Four passes over the edges, each term of which may feed the next, then a sum over the sources.
        steps = 12 * m + 2 * n
        in_floats = steps * EPS + self.rounding(count + 20, log_lengths, 2 * _RANGE)
        in_logs = self.rounding(steps, log_lengths, log_count) if log_count >= 0 else 0.0
        return Loads(total[0], total[1], in_floats + in_logs)

    def _batch(self, sources: range, log_lengths: Floats) -> tuple[Floats, float]:
        """Plain and weighted loads from some sources, and the largest log count (-1 if floats sufficed)."""
        total = self._in_floats(sources, log_lengths)
        if total is not None:
            return total, -1.0
        return self._run(sources, self.log_pi, log_lengths, True, math.inf)

    def _in_floats(self, sources: range, log_lengths: Floats) -> Floats | None:
        room = _RANGE - 2 * np.ptp(self.log_pi) - np.ptp(log_lengths)
        if room <= 0:
            return None
        heaviest, longest = self.log_pi.max(), log_lengths.max()
        mass, lengths, limit = np.exp(self.log_pi - heaviest), np.exp(log_lengths - longest), math.exp(room)
        total, largest = self._run(sources, mass, lengths, False, limit)
        if largest > limit:
            return None
        with np.errstate(divide="ignore"):
            np.log(total, out=total)
        total += [[2 * heaviest], [2 * heaviest + longest]]
        return total

    def _run(self, sources: range, mass: Floats, lengths: Floats, logs: bool, limit: float) -> tuple[Floats, float]:
        n, m = len(mass), len(lengths)
        total = np.full((2, m), -np.inf if logs else 0.0)
        # Plain Python indexes a memoryview several times faster than an array.
        numbers = tuple(np.ascontiguousarray(row).data for row in (mass, lengths, *total, *np.empty((4, n))))
        search = np.empty(n, np.int32).data, np.empty(n + 1, np.uint32).data, np.empty(m + 1, np.uint32).data
        run = kernel(_brandes, m)  # `loads` has declared the bulk of the work.
        return total, run(self.graph, numbers, search, sources.start, sources.stop, logs, limit)


def _brandes(graph: Any, numbers: Any, search: Any, first: int, last: int, logs: bool, limit: float) -> float:
    """Add some sources' loads to the totals. Returns the largest count, at once if it passes the limit."""
    indptr, tails, heads = graph
    mass, lengths, plain, weighted, count, behind, share, ahead = numbers
    depth, queue, found = search
    n = len(mass)
    zero = -math.inf if logs else 0.0
    # The scale of the counts cancels, so in floats they start low, which doubles their room.
    one = 0.0 if logs else 1 / limit

    def add(a: float, b: float) -> float:
        if not logs:
            return a + b
        top, rest = (a, b - a) if a > b else (b, a - b)
        return top + math.log1p(math.exp(rest)) if rest > -40.0 else top

    def times(a: float, b: float) -> float:
        return a + b if logs else a * b

    largest = one
    for source in range(first, last):
        for v in range(n):
            depth[v] = n
            count[v] = behind[v] = ahead[v] = zero
        depth[source], queue[0], count[source] = 0, source, one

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
            u, v = tails[e], heads[e]
            ways = count[u]
            count[v] = add(count[v], ways)
            behind[v] = add(behind[v], add(behind[u], times(ways, lengths[e])))

        for v in range(n):
            largest = max(largest, count[v])
            pair = times(mass[source], mass[v])
            share[v] = pair - count[v] if logs else pair / count[v]
        if largest > limit:
            break

        for k in range(edges):
            e = found[edges - 1 - k]
            u, v = tails[e], heads[e]
            ways, weight = count[u], share[v]
            onward = add(ahead[v], times(weight, lengths[e]))
            share[u] = add(share[u], weight)
            ahead[u] = add(ahead[u], onward)
            plain[e] = add(plain[e], times(ways, weight))
            weighted[e] = add(weighted[e], add(times(behind[u], weight), times(ways, onward)))
    return largest
