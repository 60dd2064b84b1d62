"""The proposal of a Metropolis sampler."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.formula.expr import ZERO, Expr
from mcbound.numerics.arrays import Floats
from mcbound.spec import model, schema
from mcbound.spec.document import Text
from mcbound.spec.model import Density, Formula, Lattice, Reals
from mcbound.spec.moves import read_moves
from mcbound.spec.scope import Scope, as_constant, evaluate

_ON_REALS = ("normal", "uniform", "lognormal", "langevin")
_LOPSIDED = 1e-8
"""How far two correlations across the diagonal may differ, as they do in a matrix that was inverted in floats."""


def read_proposal(chain: schema.Metropolis, space: Lattice | Reals, scope: Scope) -> model.Proposal:
    """Returns the chain's proposal, and refuses one that does not suit its space."""
    proposal = chain.proposal
    form = "neighbour"
    if isinstance(proposal, schema.Proposal):
        form = proposal.one_of("moves", "independent", *_ON_REALS) or form
        if proposal.mean is not None and form != "normal":
            raise InputError("only a normal proposal has a mean; remove it", proposal.at("mean"))
    if isinstance(space, Reals) and form in ("neighbour", "moves"):
        raise InputError(
            "reals need a proposal; add {normal: SD}, {uniform: HALF_WIDTH} or {independent: FORMULA}",
            chain.at("proposal"),
        )
    if isinstance(space, Lattice) and form in _ON_REALS:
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
    assert isinstance(space, Reals)
    return _real_step(proposal, form, space, scope)


def _real_step(proposal: schema.Proposal, form: str, space: Reals, scope: Scope) -> model.RealProposal:
    count = len(space.axes)
    if isinstance(proposal.normal, schema.Covariance):
        place = proposal.normal.at("covariance")
        entries = _square(proposal.normal, count, scope)
        factor = _cholesky(np.array([float(as_constant(x)) for x in entries]).reshape(count, count), place)
        if any(entry.expr is not ZERO for k, entry in enumerate(entries) if k % (count + 1)):
            if proposal.mean is not None:
                raise InputError("a proposal with correlations is centred on the state; remove 'mean'", place)
            return model.CorrelatedProposal(factor)
        scales = tuple(replace(x, expr=x.expr ** Fraction(1, 2)) for x in entries[:: count + 1])
    else:
        scales = _per_axis(proposal, form, count, scope)
    for scale in map(as_constant, scales):
        if not 0 < float(scale) < math.inf:
            raise scale.refuse("a proposal's scale", "positive and finite")
    match form:
        case "uniform":
            return model.UniformProposal(scales)
        case "langevin":
            return model.LangevinProposal(scales)
        case "lognormal":
            _check_signs(space, proposal.at(form))
            return model.LogNormalProposal(scales)
    return model.NormalProposal(scales, None if proposal.mean is None else _per_axis(proposal, "mean", count, scope))


def _check_signs(space: Reals, location: Location) -> None:
    for axis in space.axes:
        if axis.low is None or not evaluate(axis.low, location) >= 0:
            raise InputError(
                f"a lognormal step keeps the sign of {axis.name}, whose range reaches below 0; "
                "start the range at 0, or use a normal proposal",
                location,
            )


def _square(written: schema.Covariance, count: int, scope: Scope) -> list[Formula]:
    """The entries of the covariance, by rows."""
    rows, entries = scope.value(written.covariance), scope.formulas(written.covariance)
    is_square = isinstance(rows, tuple) and all(not isinstance(row, Expr) and len(row) == count for row in rows)
    if len(entries) != count**2 or not (is_square or count == 1):
        message = f"the covariance must be {count} by {count}; list one row of numbers for each coordinate"
        raise InputError(message, written.at("covariance"))
    return entries


def _cholesky(matrix: Floats, location: Location) -> Floats:
    """The lower factor of a matrix that is symmetric, and positive definite by more than rounding."""
    if not np.isfinite(matrix).all() or matrix.diagonal().min() <= 0:
        raise InputError("the covariance must be finite, with positive variances on its diagonal; correct it", location)
    spreads = np.sqrt(matrix.diagonal())
    with np.errstate(over="ignore"):
        correlations = np.clip(matrix / spreads / spreads[:, None], -2, 2)
    for i, j in np.argwhere(np.abs(correlations - correlations.T) > _LOPSIDED)[:1]:
        raise InputError(
            f"the covariance is not symmetric: entry [{i}][{j}] is {matrix[i, j]:.12g} and [{j}][{i}] is "
            f"{matrix[j, i]:.12g}; make them equal",
            location,
        )
    correlations = (correlations + correlations.T) / 2
    if np.linalg.eigvalsh(correlations)[0] <= 1e-14 * len(matrix):
        message = "the covariance is not positive definite; write more digits, or add a little to its diagonal"
        raise InputError(message, location)
    return np.asarray(spreads[:, None] * np.linalg.cholesky(correlations))


def _per_axis(proposal: schema.Proposal, key: str, count: int, scope: Scope) -> tuple[Formula, ...]:
    """One constant may serve every axis."""
    node = getattr(proposal, key)
    formulas = tuple(scope.formulas(node))
    if len(formulas) == 1 and isinstance(node, Text) and not formulas[0].expr.variables:
        return formulas * count
    if len(formulas) != count:
        matrix = ", or write {covariance: MATRIX}" * (key == "normal" and len(formulas) == count**2)
        message = f"{key} has {len(formulas)} values for {count} coordinates; list one for each{matrix}"
        raise InputError(message, proposal.at(key))
    return formulas
