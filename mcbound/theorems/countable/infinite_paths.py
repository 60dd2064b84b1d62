"""Theorem 4: eta, K and kappa of a whole countable chain, or their divergence, and the gaps that they give.

The bounds of `congestion` hold on any countable space. For any paths, the edges into y carry pi(y) q(y), so
K >= sup E d(X, y)/q(y); and if a state has D neighbours, kappa >= pi(x)/D times the sum of 1/q.

On a product of birth-death chains, coordinate paths load an edge of axis k as that axis's own chain does.
Symmetric ones multiply that by P(X < u) + P(X <= u) <= 2, where u is the edge's earlier coordinates.
"""

import math
from dataclasses import dataclass, field, replace

from mcbound.enclosure.rays import bounded
from mcbound.formula.expr import ONE, add, call, var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.valid import strictly_positive
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval, up
from mcbound.results import Bound, Fact, PathBound, State
from mcbound.spec.model import Density
from mcbound.theorems.canonical_paths import STATEMENTS, implied_gap
from mcbound.theorems.countable.line_paths import divergence, line_constant
from mcbound.theorems.countable.star import StarBounds
from mcbound.truncations.placement import Placement

_DIVERGES = {
    "K": " For any paths K >= sup E d(X, y)/q(y), where d is the graph distance.",
    "kappa": " For any paths kappa >= pi(x)/D times the sum of 1/q, where D is the number of x's neighbours.",
}
_ON_A_LINE = ("linear", "coordinate", "coordinate-symmetric", "geodesic")
_TAILS = "a window's edges are summed, and those beyond it bounded by ratio tests in order arithmetic"


@dataclass
class InfinitePaths:
    """Collects the constants that can be proved. The others are left out."""

    chain: CountableChain
    facts: Facts
    layout: Placement
    paths: str
    bounds: dict[str, PathBound] = field(default_factory=dict)
    proofs: list[Bound] = field(default_factory=list)

    def prove(self, lower: float, upper: float) -> None:
        """The gap is at most `upper`, and on a line its pivots have shown that it is at least `lower`."""
        chain = self.chain
        if not all(fact.holds for fact in self.facts.basic) or self.paths == "explicit":
            return
        if chain.star and self.paths in ("hub", "geodesic"):
            self._star(StarBounds(chain.star, self.layout.ranges(4)[0][1], 1 - chain.spec.lazy))
        for name in ("K", "kappa"):
            if reason := self._any_paths(name):
                self._diverges(name, reason)
        if len(chain.factors) == 1 and self.paths in _ON_A_LINE:
            self._line(chain.factors[0], lower, upper)
        elif chain.factors and self.paths.startswith("coordinate"):
            self._product()

    def _any_paths(self, name: str) -> str | None:
        chain, walk = self.chain, self.chain.walk
        if not (walk or chain.moves):
            return None
        if chain.largest_rate < math.inf:
            return "the space is infinite, each state has finitely many neighbours, and the rates are bounded"
        size = 1 + add(*(call("abs", var(axis.name)) for axis in chain.space.axes))
        linear = (
            name == "kappa" and walk is not None and not chain.factors[1:] and bounded(walk.leaving / size, walk.box)
        )
        rays = name == "kappa" and any(divergence(line, name) for line in chain.factors)
        return "q grows at most linearly along a ray" if linear or rays else None

    def _add(self, name: str, constant: float, edge: tuple[State, State] | None, how: str) -> None:
        if name in self.bounds or not constant < math.inf:
            return
        rate = self.chain.largest_rate
        gap = implied_gap(name, constant, rate)
        facts = (*self.facts.basic, Fact(f"every edge's term in {name} is at most the constant", True, how))
        numbers = ((name, constant), *[("q", rate)] * (name == "eta" and self.chain.spec.continuous_time))
        bound = Bound(name, f"{self.paths} paths, {name}", STATEMENTS[name], facts, upper=constant, numbers=numbers)
        self.bounds[name] = PathBound(constant, gap, bound.status, edge)
        self.proofs += [bound, replace(bound, quantity="gap", lower=gap, upper=math.inf)]

    def _diverges(self, name: str, reason: str) -> None:
        if name not in self.bounds:
            facts = (*self.facts.basic, Fact(f"{name} diverges", True, reason))
            theorem = STATEMENTS[name] + _DIVERGES.get(name, "")
            self.proofs.append(Bound(name, f"{self.paths} paths, {name}", theorem, facts, math.inf, math.inf))
            self.bounds[name] = PathBound(math.inf, 0.0, self.proofs[-1].status)

    def _constant(self, axis: int, name: str) -> tuple[float, int | None]:
        line, layout = self.chain.factors[axis], self.layout
        lengths = self.chain.spec.lengths if name == "lengths" else None

        def window(factor: float) -> tuple[int, int]:
            return line.window(layout.core[axis], (factor * layout.margins[axis][0], factor * layout.margins[axis][1]))

        found = line_constant(line, window, name, lengths)
        return found.upper, found.edge

    def _line(self, line: BirthDeathRates, lower: float, upper: float) -> None:
        lengths = self.chain.spec.lengths
        given = lengths and strictly_positive(Density(lengths), ONE, line.edges_from(line.low)).holds
        for name in ("eta", "K", "kappa", *["lengths"] * bool(given)):
            if name != "lengths" and name not in self.bounds and (reason := divergence(line, name)):
                self._diverges(name, reason)
            if name not in self.bounds:
                constant, x = self._constant(0, name)
                self._add(name, constant, None if x is None else (x, x + 1), _TAILS)
        if upper == 0:
            self._diverges("tuned", "the gap is 0")
        elif lower > 0:
            how = "the lengths are the increments of the positive solution that the pivots and v define"
            self._add("tuned", float(up(1 / lower)), None, how)

    def _product(self) -> None:
        worst, top = 0.0, Interval(1.0)
        for k, line in enumerate(self.chain.factors):
            if reason := divergence(line, "eta"):
                return self._diverges("eta", reason)
            if line.low < line.high:
                share = 2 - top if self.paths == "coordinate-symmetric" else Interval(1.0)
                worst = max(worst, float((share * self._constant(k, "eta")[0]).hi))
            top = top * self._top_mass(line)
        return self._add("eta", worst, None, f"the chain is a product, and on each axis {_TAILS}")

    def _top_mass(self, line: BirthDeathRates) -> Interval:
        if not line.high - line.low < 1e5:
            return Interval(0.0)
        logs = line.masses(int(line.low), int(line.high))[0]
        return (logs[-1] - logs.log_sum_exp()).exp()

    def _star(self, star: StarBounds) -> None:
        for name in ("eta", "K", "kappa", "tuned", *["lengths"] * bool(self.chain.spec.lengths)):
            # Every edge has the centre for its smaller end, so `lengths` are all equal, as K's are.
            if reason := star.divergence(name):
                self._diverges(name, reason)
            else:
                constant, leaf = star.constant("K" if name == "lengths" else name)
                self._add(name, constant, (0, leaf) if leaf else None, _TAILS)
