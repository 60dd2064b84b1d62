"""Each kind of chain that is written by formulas."""

import math

from mcbound.errors import InputError
from mcbound.formula.expr import const, var
from mcbound.spec import model, schema
from mcbound.spec.document import Text
from mcbound.spec.model import Axis, Density, Formula, Lattice, Move, Reals
from mcbound.spec.moves import read_moves
from mcbound.spec.scope import Scope, as_constant
from mcbound.spec.space import integer_axis, read_lattice, read_reals


def with_state(name: str, params: Scope, chain: schema.Chain) -> Scope:
    """Returns the params with the state added, for the kinds whose one coordinate has a fixed name."""
    if name in params.names:
        raise InputError(f"`{name}` is the state in a {chain.kind} chain; rename the param {name}", chain.at())
    return params.with_names({name: var(name)})


def birth_death(chain: schema.BirthDeath, params: Scope) -> tuple[model.MovesSpec, Scope]:
    """Returns a `birth-death` chain as its two moves, and the scope of its formulas."""
    scope = with_state("x", params, chain)
    axis = Axis("x", 0, math.inf)
    if chain.states is not None:
        axis = integer_axis("x", chain.states, params, chain.at("states"))
    up = Move((("x", var("x") + 1),), scope.formula(chain.up))
    down = Move((("x", var("x") - 1),), scope.formula(chain.down))
    return model.MovesSpec(Lattice((axis,)), (up, down)), scope


def star(chain: schema.Star, params: Scope) -> tuple[model.StarSpec, Scope]:
    """Returns a `star` chain, and the scope of its formulas."""
    scope = with_state("i", params, chain)
    leaves = math.inf
    if chain.leaves is not None:
        count = params.constant(chain.leaves)
        if (leaves := count.end("leaves")) < 1:
            raise count.refuse("leaves", "at least 1")
    back = scope.optional(chain.back) or Formula(const(1) / 2, "1/2", chain.at())
    return model.StarSpec(scope.formula(chain.weight), back, leaves), scope


def moves(chain: schema.Moves, params: Scope) -> tuple[model.MovesSpec, Scope]:
    """Returns a `moves` chain, and the scope of its formulas."""
    space, scope = read_lattice(chain.integers, chain.where, params, chain.at("integers"))
    stationary = None if chain.stationary is None else Density(scope.formula(chain.stationary))
    return model.MovesSpec(space, read_moves(chain.moves, scope, chain.at("moves")), stationary), scope


def metropolis(chain: schema.Metropolis, params: Scope) -> tuple[model.MetropolisSpec, Scope]:
    """Returns a `metropolis` chain, and the scope of its formulas."""
    space, target, scope = _sampler(chain, params)
    return model.MetropolisSpec(space, target, _proposal(chain, space, scope)), scope


def gibbs(chain: schema.Gibbs, params: Scope) -> tuple[model.GibbsSpec, Scope]:
    """Returns a `gibbs` chain, and the scope of its formulas."""
    space, target, scope = _sampler(chain, params)
    return model.GibbsSpec(space, target, chain.scan), scope


def _sampler(chain: schema.Sampler, params: Scope) -> tuple[Lattice | Reals, Density, Scope]:
    space: Lattice | Reals
    if chain.one_of("integers", "reals") == "integers":
        space, scope = read_lattice(chain.integers or {}, chain.where, params, chain.at("integers"))
    else:
        space, scope = read_reals(chain.reals or {}, chain.where, params, chain.at("reals"))
    is_log = chain.one_of("target", "log_target") == "log_target"
    return space, Density(scope.formula(chain.log_target or chain.target or Text()), is_log), scope


def _proposal(chain: schema.Metropolis, space: Lattice | Reals, scope: Scope) -> model.Proposal:
    proposal = chain.proposal
    form = "neighbour"
    if isinstance(proposal, schema.Proposal):
        form = proposal.one_of("moves", "independent", "normal", "uniform") or form
        if proposal.mean is not None and form != "normal":
            raise InputError("only a normal proposal has a mean; remove it", proposal.at("mean"))
    if isinstance(space, Reals) and form in ("neighbour", "moves"):
        raise InputError(
            "reals need a proposal; add {normal: SD}, {uniform: HALF_WIDTH} or {independent: FORMULA}",
            chain.at("proposal"),
        )
    if isinstance(space, Lattice) and form in ("normal", "uniform"):
        raise InputError(
            f"a {form} proposal needs `reals`; on integers use neighbour, moves or independent", chain.at("proposal")
        )
    if not isinstance(proposal, schema.Proposal):
        return model.NeighbourProposal()
    if proposal.moves is not None:
        moves = read_moves(proposal.moves, scope, proposal.at("moves"))
        if endless := next((move for move in moves if move.over), None):
            raise InputError("a proposal's loops must be finite; end the range at a number", endless.rate.location)
        return model.MovesProposal(moves)
    if proposal.independent is not None:
        return model.IndependentProposal(Density(scope.formula(proposal.independent)))
    widths = _per_axis(proposal, form, len(space.axes), scope)
    for width in map(as_constant, widths):
        if not 0 < float(width) < math.inf:
            raise width.refuse("a proposal's scale", "positive and finite")
    if form == "uniform":
        return model.UniformProposal(widths)
    means = None if proposal.mean is None else _per_axis(proposal, "mean", len(space.axes), scope)
    return model.NormalProposal(widths, means)


def _per_axis(proposal: schema.Proposal, key: str, count: int, scope: Scope) -> tuple[Formula, ...]:
    """One constant may serve every axis."""
    node = getattr(proposal, key)
    formulas = tuple(scope.formulas(node))
    if len(formulas) == 1 and isinstance(node, Text) and not formulas[0].expr.variables:
        return formulas * count
    if len(formulas) != count:
        message = f"{key} has {len(formulas)} values for {count} coordinates; list one for each"
        raise InputError(message, proposal.at(key))
    return formulas
