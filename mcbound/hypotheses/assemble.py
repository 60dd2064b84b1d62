"""Spec -> Table -> FiniteChain. Classes, the stationary law, `lazy` and `time` are dealt with here, once."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError
from mcbound.formula.exact import log_interval
from mcbound.formula.expr import ONE, call, nodes
from mcbound.hypotheses import reversible as balance
from mcbound.hypotheses.claims import IRREDUCIBLE, VALID
from mcbound.hypotheses.irreducible import period
from mcbound.hypotheses.stationary import stationary_law
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, FiniteChain, Operator, Scan
from mcbound.models.kinds.gibbs_kernel import gibbs_table
from mcbound.models.kinds.independence_kernel import independence_table
from mcbound.models.kinds.matrix_kernel import matrix_table
from mcbound.models.kinds.metropolis_kernel import metropolis_table
from mcbound.models.kinds.moves_kernel import moves_table
from mcbound.models.kinds.star_kernel import star_table
from mcbound.models.lattice import Ranges, make_grid, whole_ranges
from mcbound.models.state_values import Sites, refusal
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import log_sum, magnitude
from mcbound.results import Fact
from mcbound.spec import model
from mcbound.spec.model import Spec, lattice_of


def tabulate(spec: Spec, ranges: Ranges | None, job: Job, log_proposals: Interval | None = None) -> Transitions:
    """The chain on these ranges, or on all of a finite space. An infinite independence sampler needs its total."""
    chain, space = spec.chain, lattice_of(spec)
    ranges = ranges or whole_ranges(space)
    if isinstance(chain, model.MatrixSpec):
        return matrix_table(chain)
    if isinstance(chain, model.StarSpec):
        return star_table(chain, ranges[0][1], spec.continuous_time, job)
    grid = make_grid(space, ranges, job)
    if isinstance(chain, model.MovesSpec):
        return replace(moves_table(grid, chain.moves, spec.continuous_time, job), accepted=None)
    if isinstance(chain, model.GibbsSpec):
        return gibbs_table(grid, chain, job)
    if isinstance(chain.proposal, model.IndependentProposal):
        return independence_table(grid, chain.target, chain.proposal.density, log_proposals)
    assert isinstance(chain.proposal, model.NeighbourProposal | model.MovesProposal)
    return metropolis_table(grid, chain.target, chain.proposal, spec.continuous_time, job)


def verify_stationary(spec: Spec, table: Transitions, checked: Bools | None = None) -> None:
    """Refuse a `stationary` that fails to balance at one of the checked states."""
    if isinstance(spec.chain, model.MovesSpec) and (claimed := spec.chain.stationary):
        sites = Sites(table.states)
        weights = sites.logs(claimed)
        excess = balance.imbalance(table, weights)
        wrong = (excess != 0) | (weights.values == -np.inf)
        if len(rows := np.flatnonzero(wrong if checked is None else wrong & checked)):
            ratio = np.exp(min(excess[rows[0]], 700))
            reason = f"is not stationary: flow in is {ratio:.9g} times flow out" if ratio != 1 else "is 0"
            raise refusal(claimed.formula, sites.point(int(rows[0])), reason)


def _known_law(spec: Spec, table: Transitions, job: Job) -> Logs | None:
    """The user's stationary law or else the uniform one, if it balances exactly: that spares an elimination."""
    if not isinstance(spec.chain, model.MovesSpec) or table.exits.any() or table.edges is None or table.is_rescaled:
        return None
    claimed, sites = spec.chain.stationary or model.Density(model.Formula(ONE, "1")), Sites(table.states)
    weights = sites.logs(claimed)
    if balance.imbalance(table, weights).any() or job.effort_for(len(table.edges.heads) * 1e-5) > job.effort:
        return None
    exact = sites.exact(call("exp", claimed.formula.expr) if claimed.is_log else claimed.formula.expr)
    return weights if balance.exactly_stationary(table, exact) else None


def _most_exact(spec: Spec, table: Transitions) -> float:
    """The most edges to compare exactly. On a truncation that proves nothing, and irrational rates make it slow."""
    rates = [move.rate.expr for move in getattr(spec.chain, "moves", ())]
    irrational = any(x.op in ("exp", "log", "sin", "cos", "tanh") and x.variables for e in rates for x in nodes(e))
    return 5000 if irrational and table.exits.any() else math.inf


def _advice_on_law(spec: Spec, table: Transitions) -> str:
    takes_one = isinstance(spec.chain, model.MovesSpec) and not (table.exits.any() or table.is_rescaled)
    return "give the law as `stationary`, " * (takes_one and not getattr(spec.chain, "stationary", None))


@dataclass(frozen=True, eq=False)
class Lazy:
    inner: Operator
    stay: float
    move: float
    """1 - stay, with the digits that a float near 1 loses."""

    @property
    def cost(self) -> int:
        return self.inner.cost

    @property
    def error(self) -> float:
        return self.inner.error + 4 * EPS

    def push(self, law: Floats) -> Floats:
        return self.stay * law + self.move * self.inner.push(law)

    def pull(self, function: Floats) -> Floats:
        return self.stay * function + self.move * self.inner.pull(function)


def assemble(spec: Spec, table: Transitions, job: Job, known: Fact | None = None) -> FiniteChain:
    """From an irreducible table. `known` is what the formulas have shown about reversibility."""
    edges, reversible, weights = table.edges, table.reversible, table.weights
    if edges is not None and edges.log_rates.max() > 650:
        raise LimitError("a rate passes 1e280; measure time in a smaller unit", spec.location)
    if reversible is None or weights is None:
        rounding = spec.chain.rounding if isinstance(spec.chain, model.MatrixSpec) else 0.0
        reversible, weights = balance.detailed_balance(table, rounding, known, job, _most_exact(spec, table))
        weights = weights or _known_law(spec, table, job)
    if weights is None:
        assert edges is not None
        weights = Logs(*stationary_law(edges, job, _advice_on_law(spec, table)))
    log_pi = weights.values - log_sum(weights.values)
    pi_error = 2 * weights.error + 2 * EPS * (magnitude(weights.values) + magnitude(log_pi)) + 64 * LIBM

    stay, operator = float(spec.lazy), table.operator
    if spec.lazy and edges is not None:
        slowing = log_interval(1 - spec.lazy)
        logs = edges.log_rates + float(slowing.mid)
        edges = Edges(
            edges.indptr, edges.heads, logs, edges.error + float(slowing.hi - slowing.lo) + EPS * magnitude(logs)
        )
    if spec.lazy and operator is not None:
        if 1 - spec.lazy < 1e-200:
            raise LimitError("`lazy` is within 1e-200 of 1, too near for a kernel this large; lower it")
        operator = Lazy(operator, stay, float(1 - spec.lazy))
    holding = stay + (1 - stay) * np.minimum(table.holding + table.exits, 1.0)
    facts = (
        Fact(VALID, True, "every formula was evaluated at every state, exactly where rounding left doubt"),
        Fact(IRREDUCIBLE, True, f"its {len(log_pi):,} states form one communicating class"),
    )
    return FiniteChain(
        table.states,
        edges,
        log_pi,
        pi_error if math.isfinite(pi_error) else math.inf,
        None if spec.continuous_time else holding,
        2 * table.holding_error + 4 * EPS,
        reversible,
        1 if spec.lazy or spec.continuous_time or table.exits.any() or table.may_hold else period(table),
        facts,
        operator,
        Scan(spec.chain.scan == "systematic", spec.lazy) if isinstance(spec.chain, model.GibbsSpec) else None,
    )
