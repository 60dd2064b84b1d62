"""Upper bounds on the even moments of a step's result, as formulas of the old state."""

from mcbound.formula.expr import ONE, ZERO, Expr, add, nodes, rewrite, substitute, var
from mcbound.formula.laws import LAWS
from mcbound.formula.polynomials import coefficients
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.spec.model import Statement

_MOST_PIECES, _MOST_NODES = 16, 20_000


def _is_coin(draw: Statement) -> bool:
    law = LAWS[draw.law or ""]
    return law.family.is_whole and law.ends(*draw.arguments) == (ZERO, ONE)


def _pieces(e: Expr, names: set[str]) -> list[Expr] | None:
    """Formulas with no branch on these variables, one of which equals e at each point."""
    waiting, found = [e], list[Expr]()
    while waiting:
        if len(waiting) + len(found) > _MOST_PIECES:
            return None
        e = waiting.pop()
        for node in nodes(e):
            if node.op in ("min", "max", "abs", "if") and (node.args[0] if node.op == "if" else node).variables & names:
                ways = (node.args[0], -node.args[0]) if node.op == "abs" else node.args[node.op == "if" :]
                waiting += [rewrite(e, {node: way}.get) for way in ways]
                break
        else:
            found += [e] * (e not in found and -e not in found)
    return found


def _expectation(e: Expr, draw: Statement) -> Expr | None:
    law, name = LAWS[draw.law or ""], draw.result
    shapes, moment = law.shapes(*draw.arguments), law.family.moment
    if moment is None or draw.limits:
        return None
    if _is_coin(draw):
        return (1 - moment(1, *shapes)) * substitute(e, {name: 0}) + moment(1, *shapes) * substitute(e, {name: 1})
    found = coefficients(substitute(e, {name: law.value(var(name), *draw.arguments)}), name)
    return add(*(c * moment(k, *shapes) if k else c for k, c in enumerate(found))) if found else None


def even_moment(step: InlinedStep, result: Expr, power: int) -> Expr | None:
    """Return a bound on E result^power, or None unless the laws' moments give one.

    A result that is a maximum, or has any other branch, is at most the sum of its pieces in even powers.
    """
    if (pieces := _pieces(result, {draw.result for draw in step.draws if not _is_coin(draw)})) is None:
        return None
    e: Expr | None = add(*(piece**power for piece in pieces))
    for draw in reversed(step.draws):
        if e is not None and draw.result in e.variables:
            e = _expectation(e, draw)
        if e is None or sum(1 for _ in nodes(e)) > _MOST_NODES:
            return None
    return e
