"""Bound a density in the plane by a product of two on lines, as a normal model's posterior is by its priors.

Polar coordinates fail where a far direction runs along a singular end, such as a standard deviation of 0.
"""

from dataclasses import replace

from mcbound.formula.expr import ONE, ZERO, Expr, add, call, factors_of, mul, split_coefficient, terms_of
from mcbound.formula.logarithms import log_of
from mcbound.models.reals.boxes import Space
from mcbound.models.reals.density import LogDensity


def factors_above(density: LogDensity, flat: bool = False) -> list[LogDensity] | None:
    """Return a density for each axis whose product is at least this one, by dropping terms that are never positive.

    Those terms are defined inside the space. So this one is defined there if the two are. With `flat`, as for a
    flat prior, a term -u(x) w(y) is not dropped, but raised to
    -2 log(1 + u w/2) <= -2 log(1 + u/2) + 2 max(0, -log w).
    """
    space, alone = density.space, {name: [ZERO] for name in density.space.names}
    for term in (part for whole in terms_of(density.log) for part in _opened(whole)):
        if len(term.variables) <= 1:
            alone[min(term.variables, default=space.names[0])].append(term)
        elif not (split_coefficient(term)[0] < 0 and _has_sign(split_coefficient(term)[1], space, False)):
            return None
        elif flat:
            name = next((name for name in space.names if _splits(term, name, space)), None)
            for part in _raised(term, name) if name else ():
                alone[min(part.variables, default=space.names[0])].append(part)
    written = (replace(density.written.formula, expr=add(*terms)) for terms in alone.values())
    return [
        LogDensity(Space((axis,)), replace(density.written, formula=formula, is_log=True), density.what)
        for axis, formula in zip(space.axes, written, strict=True)
    ]


def _splits(term: Expr, name: str, space: Space) -> bool:
    """Whether each factor is in one coordinate, and those not in this one are positive."""
    others = [factor for factor in factors_of(term) if factor.variables - {name}]
    return all(name not in factor.variables and _has_sign(factor, space, True) for factor in others)


def _raised(term: Expr, name: str) -> tuple[Expr, Expr]:
    u = -mul(*(factor for factor in factors_of(term) if factor.variables <= {name}))
    w = mul(*(factor for factor in factors_of(term) if factor.variables - {name}))
    return -2 * call("log", 1 + u / 2), 2 * call("max", 0, -log_of(w))


def _opened(term: Expr) -> list[Expr]:
    """A term in both coordinates, multiplied out over one sum in it."""
    factors = factors_of(term)
    if len(term.variables) > 1 and term.op == "div" and term.args[0] is not ONE:
        return [part for top in terms_of(term.args[0]) for part in _over(top, term.args[1])]
    for k, factor in enumerate(factors):
        if len(term.variables) > 1 and factor.op == "add":
            return [mul(*factors[:k], part, *factors[k + 1 :]) for part in factor.args]
    return [term]


def _over(top: Expr, bottom: Expr) -> list[Expr]:
    return _opened(mul(top, ONE / bottom))


def _has_sign(e: Expr, space: Space, strict: bool) -> bool:
    """Whether the form of e shows that, inside the space, it is defined and nonnegative, or with `strict` positive."""
    match e.op:
        case "const":
            return bool(e.value > 0)
        case "var":
            return bool(space.low.lo[space.names.index(e.value)] >= 0)
        case "add" | "mul":
            return all(_has_sign(arg, space, strict) for arg in e.args)
        case "div":
            return _has_sign(e.args[0], space, strict) and _has_sign(e.args[1], space, True)
        case "exp":
            return _is_polynomial(e.args[0])
        case "pow" if e.args[1].op == "const":
            n = e.args[1].integer or 1
            return _has_sign(e.args[0], space, True) or (
                not strict and n > 0 and n % 2 == 0 and _is_polynomial(e.args[0])
            )
    return False


def _is_polynomial(e: Expr) -> bool:
    return e.op in ("const", "var") or (e.op in ("add", "mul") and all(map(_is_polynomial, e.args)))
