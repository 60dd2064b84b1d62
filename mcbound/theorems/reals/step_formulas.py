"""The formulas of one step y = m(x) + scale * z, in forms that intervals enclose well.

Each quantity is written in several equal forms, joined by `meet`, so that its enclosure is the intersection of
theirs. Besides x and z they use the block of z's values that z lies in, that block's middle, and the centre of x's box.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mcbound.enclosure.sums import composed
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import ZERO, Expr, add, call, const, meet, nodes, substitute, terms_of, var
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import RealChain
from mcbound.models.reals.space_ends import PolarChart

LEVEL = "|level|"
"""The variable that holds an enclosure of log h on x's box."""


class StepFormulas(NamedTuple):
    """Formulas in x and z, for the target h, the proposal's density q and a function V."""

    rise: Expr
    """log h(y) - log h(x)"""
    hastings: Expr
    """log q(y, x) - log q(x, y)"""
    ratio: Expr
    """Their sum."""
    growth: Expr
    """log V(y) - log V(x), or 0 if no V is given."""
    back: Expr
    """log q(y, x), less its peak. Only for a proposal with a mean."""
    support: Expr
    """This is 0 only where h(y) is."""
    y: tuple[Expr, ...]


def variables(steps: Steps, role: str) -> dict[str, Expr]:
    """Return a variable for each coordinate, in the role "z", "block", "middle" or "centre"."""
    return {name: var(f"|{role} {name}|") for name in steps.space.names}


@lru_cache(maxsize=8)
def step_formulas(chain: RealChain, log_v: Expr | None, far: bool) -> StepFormulas:
    """Return the formulas of a step. With `far`, x is in polar coordinates."""
    steps, y = chain.steps, _proposal(chain.steps, "z")
    rise = ratio = _change(chain, chain.target.log, far)
    back = hastings = ZERO
    if steps.means:
        # Only a normal proposal has a mean.
        parts = zip(y, steps.mean_formulas, steps.written, strict=True)
        back = add(*(((var(name) - substitute(m, y)) / scale.expr) ** 2 / -2 for name, m, scale in parts))
        hastings = back + add(*(z**2 / 2 for z in variables(steps, "z").values()))
        ratio = _hastings_ratio(chain, rise, hastings, far)
    growth = ZERO if log_v is None else _change(chain, log_v, far)
    found = Expr("list", (rise, hastings, ratio, growth, back, composed(chain.target.support, y), *y.values()))
    rise, hastings, ratio, growth, back, support, *ends = (PolarChart(chain.space).chart(found) if far else found).args
    return StepFormulas(rise, hastings, ratio, growth, back, support, tuple(ends))


def _proposal(steps: Steps, role: str) -> dict[str, Expr]:
    parts = zip(variables(steps, role).items(), steps.mean_formulas, steps.written, strict=True)
    return {name: mean + scale.expr * z for (name, z), mean, scale in parts}


def _change(chain: RealChain, f: Expr, far: bool) -> Expr:
    """f(y) - f(x): directly, by the slope between them, and by the slopes about the two centres."""
    steps = chain.steps
    y, block, centre = _proposal(steps, "z"), _proposal(steps, "block"), variables(steps, "centre")
    slopes = {name: derivative(f, name) for name in y}
    along = {name: var(name) + call("between", 0, 1) * (block[name] - var(name)) for name in y}
    sloped = _dot((y[name] - var(name), composed(slopes[name], along)) for name in y)
    there = composed(f, block)
    # A cell's own level is known even at an end where the formula is singular.
    here = meet(f, var(LEVEL)) if f is chain.target.log and not far else f
    forms = [call("given", composed(f, along), sloped), _minus(there, here)]
    if not (far or steps.means):
        from_x = _proposal(steps, "middle")
        from_centre = {name: substitute(e, centre) for name, e in from_x.items()}
        landed = {name: composed(slope, block) for name, slope in slopes.items()}
        across = _dot((var(name) - centre[name], _minus(landed[name], slopes[name])) for name in y)
        within = _dot((y[name] - from_x[name], landed[name]) for name in y)
        centred = Expr("add", (_minus(composed(f, from_centre), composed(f, centre)), across, within))
        forms.append(call("given", _minus(there, f), centred))
    return meet(*forms)


def _hastings_ratio(chain: RealChain, rise: Expr, hastings: Expr, far: bool) -> Expr:
    """rise + hastings: as a sum, with its terms collected, and by its slopes about the centre."""
    log, y, centre = chain.target.log, _proposal(chain.steps, "z"), variables(chain.steps, "centre")
    whole = substitute(log, y) - log + hastings
    forms = [whole, Expr("add", (rise, hastings))]
    # A normal prior cancels against a Crank-Nicolson proposal, once square roots have been squared.
    prior = add(*filter(_is_polynomial, terms_of(log)))
    exact = cancel(cancel(substitute(prior, y) - prior + hastings))
    forms.append(call("given", hastings, Expr("add", (exact, _change(chain, log - prior, far)))))
    if not far:
        across = _dot((var(name) - centre[name], derivative(whole, name)) for name in y)
        forms.append(call("given", whole, Expr("add", (substitute(whole, centre), across))))
    return meet(*forms)


def _is_polynomial(e: Expr) -> bool:
    return all(
        node.op in ("var", "add", "mul") or not node.variables or (node.op == "pow" and (node.args[1].integer or 0) > 0)
        for node in nodes(e)
    )


def _minus(a: Expr, b: Expr) -> Expr:
    """With no terms collected, so that a long sum is enclosed once wherever it appears."""
    return Expr("add", (a, Expr("mul", (const(-1), b))))


def _dot(pairs: Iterable[tuple[Expr, Expr]]) -> Expr:
    return Expr("add", (ZERO, *(Expr("mul", pair) for pair in pairs)))
