"""Each kind of chain that is written by formulas."""

import math

from mcbound.errors import InputError
from mcbound.formula.expr import const, var
from mcbound.spec import model, schema
from mcbound.spec.document import Text
from mcbound.spec.model import Axis, Density, Formula, Lattice, Move, Reals
from mcbound.spec.moves import read_moves
from mcbound.spec.proposal_forms import read_proposal
from mcbound.spec.scope import Scope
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
    return model.MetropolisSpec(space, target, read_proposal(chain, space, scope)), scope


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
