"""Which chains on the reals the proofs by cells can take, and Langevin's proposal in the form that they know."""

from dataclasses import replace
from fractions import Fraction

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import Expr, add, nodes, var
from mcbound.formula.logarithms import first_forms
from mcbound.spec.model import (
    CorrelatedProposal,
    GibbsSpec,
    LangevinProposal,
    LogNormalProposal,
    MetropolisSpec,
    NormalProposal,
    Reals,
    Spec,
)

MAX_DIMENSIONS = 2
"""The number of cells is exponential in it."""


def has_cells(spec: Spec) -> bool:
    """Return whether the chain is on one or two reals, and moves in a way that `real_chain` can describe."""
    chain = spec.chain
    if not isinstance(chain, MetropolisSpec | GibbsSpec) or not isinstance(chain.space, Reals):
        return False
    if len(chain.space.axes) > MAX_DIMENSIONS:
        return False
    if isinstance(chain, GibbsSpec):
        return True
    if isinstance(chain.proposal, LangevinProposal):
        return langevin_as_normal(chain) is not None
    return not isinstance(chain.proposal, CorrelatedProposal | LogNormalProposal)


def langevin_as_normal(chain: MetropolisSpec) -> NormalProposal | None:
    """Return a Langevin proposal with its means written out, or None if the gradient has no exact formula.

    At a kink the gradient is a matter of convention, and for lgamma `derivative` gives only a range.
    """
    assert isinstance(chain.proposal, LangevinProposal) and isinstance(chain.space, Reals)
    target, steps = chain.target.formula.expr, chain.proposal.steps
    if any(node.op in ("abs", "min", "max") and node.variables for node in nodes(target)):
        return None
    slope = derivative if chain.target.is_log else _log_slope
    means = tuple(
        replace(step, expr=var(axis.name) + step.expr * first_forms(slope(target, axis.name)), text="the Langevin mean")
        for axis, step in zip(chain.space.axes, steps, strict=True)
    )
    if not all(mean.expr.definite for mean in means):
        return None
    return NormalProposal(tuple(replace(step, expr=(2 * step.expr) ** Fraction(1, 2)) for step in steps), means)


def _log_slope(f: Expr, name: str) -> Expr:
    """f'/f, factor by factor so that it does not underflow. It is right wherever f is defined and not 0."""
    if name not in f.variables:
        return add()
    match f.op:
        case "exp":
            return derivative(f.args[0], name)
        case "mul":
            return add(*(_log_slope(factor, name) for factor in f.args))
        case "div":
            return _log_slope(f.args[0], name) - _log_slope(f.args[1], name)
        case "pow" if not f.args[1].variables:
            return f.args[1] * _log_slope(f.args[0], name)
    return derivative(f, name) / f
