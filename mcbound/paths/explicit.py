"""Explicit paths: as listed. A missing pair takes its reverse's path, or else its direct edge."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mcbound.errors import InputError
from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.logspace import log_sum_by
from mcbound.paths.system import MISSING, Loads, PathSystem
from mcbound.results import State

Run = Sequence[tuple[int, ...]]


class Explicit(PathSystem):
    """The paths that the spec lists."""

    name = "explicit"

    def __init__(self, chain: FiniteChain, edges: Edges, listed: Sequence[Run]) -> None:
        super().__init__(chain, edges)
        routes = self._routes(listed)
        routes |= {(y, x): route[::-1] for (x, y), route in routes.items() if (y, x) not in routes}
        steps = [(k, *step) for k, route in enumerate(routes.values()) for step in pairwise(route)]
        path, tails, heads = np.array(steps, dtype=np.int64).reshape(-1, 3).T
        crossed = self.require(tails, heads)
        sources, targets = np.array(list(routes), dtype=np.int64).reshape(-1, 2).T
        direct = np.setdiff1d(np.arange(len(edges.heads)), self.find(sources, targets))
        sources = np.concatenate((sources, edges.tails[direct]))
        targets = np.concatenate((targets, edges.heads[direct]))
        self._require_every_pair(np.sort(sources * chain.size + targets))
        self.pair_mass = self.log_pi[sources] + self.log_pi[targets]
        self.path = np.concatenate((path, len(routes) + np.arange(len(direct))))
        self.edge = np.concatenate((crossed, direct))
        """Path self.path[k] crosses self.edge[k]."""
        self.plain = log_sum_by(self.edge, self.pair_mass[self.path], len(edges.heads))

    @property
    def seconds(self) -> float:
        """About how long `loads` takes."""
        return 2e-4 + 5e-8 * len(self.edge)

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        length = log_sum_by(self.path, log_lengths[self.edge], len(self.pair_mass))
        weighted = log_sum_by(self.edge, (self.pair_mass + length)[self.path], len(log_lengths))
        return Loads(self.plain, weighted, self.rounding(20, log_lengths) + 2 * len(self.edge) * EPS)

    def refusal(self, tail: State, head: State) -> InputError:
        """The error for a listed path that needs an edge which the chain lacks."""
        return InputError(
            f"explicit paths cross the edge from {tail} to {head}, which has probability 0; "
            "list a path that avoids it (a pair with no path of its own walks its reverse's backwards)"
        )

    def _routes(self, listed: Sequence[Run]) -> dict[tuple[int, int], list[int]]:
        index = {tuple(point): k for k, point in enumerate(self.states.points.tolist())}
        routes: dict[tuple[int, int], list[int]] = {}
        for number, run in enumerate(listed, 1):
            for place, point in enumerate(run, 1):
                if point not in index:
                    raise InputError(
                        f"entry {place} of explicit path {number} is not a state of the chain; list only its states"
                    )
            route = [index[point] for point in run]
            if len(route) < 2 or route[0] == route[-1]:
                raise InputError(f"explicit path {number} goes nowhere; a path joins two different states")
            if len(set(pairwise(route))) < len(route) - 1:
                raise InputError(f"explicit path {number} crosses an edge twice; cut out the loop")
            if routes.setdefault((route[0], route[-1]), route) != route:
                source, target = self.states.show(route[0]), self.states.show(route[-1])
                raise InputError(f"two explicit paths lead from {source} to {target}; keep one")
        return routes

    def _require_every_pair(self, keys: Ints) -> None:
        """`keys` holds n x + y for the pairs that have a path, ascending."""
        n = len(self.states)
        if len(keys) == n * (n - 1):
            return
        rank = np.arange(len(keys) + 1)
        wanted = rank + rank // n + 1
        first = int(wanted[np.argmax(wanted != np.append(keys, MISSING))])
        source, target = self.states.show(first // n), self.states.show(first % n)
        raise InputError(
            f"no explicit path joins {source} to {target}, and the edge from {source} to {target} has "
            "probability 0; list a path for this pair, or use `paths: geodesic`"
        )
