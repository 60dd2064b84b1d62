"""Gibbs and neighbour Metropolis samplers on integers. An update evaluates only its own site's terms."""

from collections import defaultdict

import numpy as np

from mcbound.errors import InputError, LimitError
from mcbound.formula.exact import as_float
from mcbound.formula.expr import ONE, Expr, conjuncts, summands
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation import site_loops as loops
from mcbound.simulation.compiled_chain import CompiledChain
from mcbound.simulation.native import source_of
from mcbound.simulation.program import Program, opened
from mcbound.simulation.term_shapes import Term, joined, number
from mcbound.spec.model import GibbsSpec, Lattice, MetropolisSpec, Spec

_MOST_PRODUCTS = 64
_FARTHEST = 2**53

_Monomials = list[tuple[float, tuple[str, ...]]]


def _monomials(e: Expr) -> _Monomials | None:
    """e multiplied out, if it is quadratic and no product in it gets long."""
    if not e.variables:
        c = as_float(e.value) if e.op == "const" else float(evaluate(e, {}))
        return [(c, ())] if abs(c) < 1e100 else None
    if e.op == "var":
        return [(1.0, (e.value,))]
    # The square of a sum stays whole, since far from 0 its parts would cancel.
    is_square = e.op == "pow" and e.args[1].integer == 2 and e.args[0].op == "var"
    if e.op not in ("add", "mul") and not is_square:
        return None
    found: _Monomials = [] if e.op == "add" else [(1.0, ())]
    for arg in e.args[:1] * 2 if is_square else e.args:
        if (part := _monomials(arg)) is None:
            return None
        if e.op == "add":
            found += part
        elif min(len(found), len(part)) > 1 and len(found) * len(part) > _MOST_PRODUCTS:
            return None
        else:
            found = [(a * b, u + v) for a, u in found for b, v in part]
    return found if all(len(names) <= 2 for _, names in found) else None


class SiteSampler(CompiledChain):
    """A sampler that changes one site at a time. A pair updates the same site, and couples its two laws maximally."""

    def __init__(self, spec: Spec, chain: GibbsSpec | MetropolisSpec) -> None:
        assert isinstance(chain.space, Lattice)
        super().__init__(spec, chain.space, chain.target)
        if any(len(run) > 1 for run in chain.space.permutations):
            remedy = "use `kind: metropolis` with a proposal of `moves` that swap entries"
            raise InputError(f"no change of one coordinate keeps a permutation; {remedy}", spec.location)
        n, gibbs = len(self.names), isinstance(chain, GibbsSpec)
        # A kept sum would lose digits each time that a Gibbs update tried a far value.
        self.program = program = Program(self.names, keep_sums=not gibbs or (self.high - self.low).max() < loops.WIDEST)
        plan, own = np.full((n + 1, 7), -1), np.zeros((n, 2))
        values = self._place_values(chain.space, plan)
        pairs, whole = self._place_terms(plan, own)
        self._place_constraints(plan)
        plan[:, loops.PAIRS] = np.cumsum([0, *map(len, pairs)])
        plan[:, loops.SUMS] = plan[n, loops.PAIRS] + program.sums.indptr
        slots = np.array([*(j for row in pairs for j in row), *program.sums.indices], dtype=np.int64)
        weights = np.array([*(c for row in pairs for c in row.values()), *program.sums.data], dtype=float)
        sweep = isinstance(chain, GibbsSpec) and chain.scan == "systematic"
        code = program.code if program.costs else (0, 0)
        self.sites = loops.Sites(code, plan, values, own, slots, weights, whole, gibbs, sweep)

        sizes = plan[:n, loops.LAST] - plan[:n, loops.FIRST] + 1
        self._room = int(min(sizes.max(), loops.WIDEST if gibbs else 3))
        tried = np.where(sizes > loops.WIDEST, 500, sizes) if gibbs else np.minimum(sizes, 3)
        each = [sum(program.costs.get(entry, 0.0) for entry in row) for row in plan[:n, loops.WHERE : loops.LOCAL + 1]]
        costs = tried * (1.5e-8 + np.array(each) + 1e-9 * np.diff(program.sums.indptr))
        self.update_cost = float((costs + 1e-8 + 1e-9 * np.diff(plan[:, loops.PAIRS])).sum()) / (1 if sweep else n)

    @property
    def _chunk(self) -> int:
        """A wide site may list a hundred times the values that its cost allows for."""
        return 1 + super()._chunk // (100 if self._room == loops.WIDEST else 1)

    @staticmethod
    def _place_values(space: Lattice, plan: Ints) -> Floats:
        values: list[int] = []
        starts: dict[tuple[int, ...], int] = {}
        for i, axis in enumerate(space.axes):
            if not axis.values:
                plan[i, :2] = max(axis.low, -_FARTHEST), min(axis.high, _FARTHEST)
                continue
            if axis.values not in starts:
                starts[axis.values] = len(values)
                values += axis.values
            plan[i, :3] = 0, len(axis.values) - 1, starts[axis.values]
        return np.array(values, dtype=float)

    def _place_terms(self, plan: Ints, own: Floats) -> tuple[list[dict[int, float]], int]:
        encoder, terms = self.program.encoder, opened(self.log)
        pairs: list[dict[int, float]] = [defaultdict(float) for _ in self.names]
        local: dict[int, list[Term]] = defaultdict(list)
        near = {name for name, a, b in zip(self.names, self.low, self.high, strict=True) if max(-a, b) < 1e5}
        for e, scale in terms:
            monomials = _monomials(e) if e.variables <= near else None
            if monomials is None:
                term = encoder.summand(e, scale)
                for i in sorted(encoder.slots[name] for name in e.variables):
                    local[i].append(term)
            for c, names in monomials or ():
                at, weight = [encoder.slots[name] for name in names], c * as_float(scale)
                if len(set(at)) == 2:
                    pairs[at[0]][at[1]] += weight
                    pairs[at[1]][at[0]] += weight
                elif at:
                    own[at[0], len(at) - 1] += weight
        for i, found in local.items():
            plan[i, loops.LOCAL] = self.program.add_sum(found)
        return pairs, self.program.add(self.log) if local and terms != summands(self.log) else -1

    def _place_constraints(self, plan: Ints) -> None:
        """A site's entry is 0 if its constraints hold."""
        encoder = self.program.encoder
        local: dict[int, list[Term]] = defaultdict(list)
        for condition in conjuncts(self.where) if self.where is not ONE else ():
            term = encoder.term(condition)
            for i in sorted(encoder.slots[name] for name in condition.variables):
                local[i].append(term)
        for i, found in local.items():
            plan[i, loops.WHERE] = self.program.add_sum([joined("eq", encoder.every(found), number(0))])

    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of updates in turn, and write the state after it."""
        x = self.program.work(state)
        changes = self._checked(loops.advance(self.sites, x, gaps, out, np.empty(self._room), source_of(rng)), x)
        return (0, 0) if self.sites.gibbs else (int(gaps.sum()), changes)

    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Update two states in place. Return the updates until they met, or else 0."""
        a, b = self.program.work(x), self.program.work(y)
        met = self._checked(loops.couple(self.sites, a, b, count, np.empty((3, self._room)), source_of(rng)), a)
        x[:], y[:] = a[: len(x)], b[: len(x)]
        return met

    def _checked(self, result: int, x: Floats) -> int:
        if result == loops.BAD_STATE:
            raise self.bad_state(x)
        if result < 0:
            fault = f"spreads over more than {loops.WIDEST:,} values" if result == loops.TOO_WIDE else "has far modes"
            remedy = f"give each coordinate at most {loops.WIDEST:,} values, or use `kind: metropolis`"
            raise LimitError(f"at {self.spell(x)} a coordinate's conditional law {fault}; {remedy}", self.spec.location)
        return result
