"""f(x + s) - f(x), worked out part by part, so that kinks and roots lose nothing far out."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import reduce

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box
from mcbound.formula.algebra import cancel
from mcbound.formula.differences import given_at_both, step, term_step
from mcbound.formula.expr import ONE, Expr, add, between, call, choose, factors_of, given, meet, mul, shifted
from mcbound.formula.logarithms import first_forms

_LOGS = ("ln", "log", "lgamma")
_MOST_OPTIONS = 6


def increments(f: Expr, shifts: list[dict[str, int]], box: Box) -> list[Expr]:
    """Return f(x + s) - f(x) for each shift s. It is right where both points are in the box, if f is finite on it."""
    plain = first_forms_on(f, box)
    return [step(f, shift) if plain is None else _increment(plain, shift) for shift in shifts]


def first_forms_on(f: Expr, box: Box) -> Expr | None:
    """Return `first_forms(f)` if that is proved to be defined throughout a box on which f is, or else None."""
    plain = first_forms(f)
    return plain if plain is f or infimum(given(plain, 0), box, goal=0.0, boxes=300).defined else None


def _terms(e: Expr, scale: Expr = ONE) -> Iterator[tuple[Expr, Expr]]:
    """e as a sum of constants times parts that vary."""
    factors = factors_of(e)
    varying = [x for x in factors if x.variables]
    scale = mul(scale, *(x for x in factors if not x.variables))
    if len(varying) == 1 and varying[0].op == "add":
        for arg in varying[0].args:
            yield from _terms(arg, scale)
    elif varying:
        yield scale, mul(*varying)


def _increment(e: Expr, shift: Mapping[str, int]) -> Expr:
    """The step of e, as the sum of its terms' steps."""
    terms = [(c, x) for c, x in _terms(e) if not x.variables.isdisjoint(shift)]
    logs = [(c, x) for c, x in terms if x.op in _LOGS and c.integer is not None]
    together = add(*(c * _part(x, shift) for c, x in logs))
    if len(logs) > 1:  # Each may grow without bound where their sum does not.
        together = meet(together, _log_ratio(add(*(c * x for c, x in logs)), shift))
    return add(together, *(c * _part(x, shift) for c, x in terms if (c, x) not in logs))


def _log_ratio(e: Expr, shift: Mapping[str, int]) -> Expr:
    """The step of a sum of logarithms, as the logarithm of one cancelled ratio."""
    ratio = cancel(call("exp", shifted(e, shift) - e))
    return meet(call("log", ratio), call("log1p", cancel(ratio - 1)))


def _options(e: Expr, op: str) -> list[Expr]:
    """The arguments of a nest of one operation."""
    args = (e.args[0], -e.args[0]) if (e.op, op) == ("abs", "max") else e.args if e.op == op else ()
    return [option for arg in args for option in _options(arg, op)] or [e]


def _joined(op: str, args: list[Expr]) -> Expr:
    return reduce(lambda a, b: call(op, a, b), args)


def _difference(a: Expr, b: Expr) -> Expr:
    short = cancel(a - b)
    return short if _is_linear(short) else meet(a - b, short)


def _part(e: Expr, shift: Mapping[str, int]) -> Expr:
    """The step of one term, by a rule for its outermost operation."""
    u, v = (e.args[0], e.args[-1]) if e.args else (e, e)
    op = "max" if e.op == "abs" else e.op
    if op in ("min", "max", "logaddexp") and len(options := _options(e, op)) <= _MOST_OPTIONS:
        # These commute with adding a constant, so
        # f(a + da, b + db) - f(a, b) = f(da - f(0, b - a), db - f(a - b, 0)).
        steps = [_increment(a, shift) for a in options]
        lags = [_joined(op, [_difference(b, a) for b in options]) for a in options]
        exact = _joined(op, [change - lag for change, lag in zip(steps, lags, strict=True)])
        return meet(exact, between(call("min", *steps), call("max", *steps))) if op == "logaddexp" else exact
    if e.op == "if":
        then, after = e.args[1], shifted(u, shift)
        stays = choose(after, _increment(then, shift), cancel(shifted(v, shift) - then))
        return choose(u, stays, choose(after, cancel(shifted(then, shift) - v), _increment(v, shift)))
    if e.op == "meet":
        return meet(*(given_at_both(form, shift, _increment(form, shift)) for form in e.args))
    if e.op == "pow" and v.rational == Fraction(1, 2):
        # sqrt b - sqrt a = (b - a) / (sqrt b + sqrt a).
        return meet(_increment(u, shift) / (shifted(e, shift) + e), shifted(e, shift) - e)
    if e.op in ("ln", "log"):
        ratio = shifted(u, shift) / u
        return meet(call("log1p", _increment(u, shift) / u), call("log", meet(ratio, cancel(ratio))))
    change = cancel(shifted(u if e.op == "lgamma" else e, shift) - (u if e.op == "lgamma" else e))
    if e.op == "lgamma" and change.integer is not None:
        return _log_ratio(e, shift)
    return change if e.op != "lgamma" and _is_linear(change) else term_step(e, shift)


def _is_linear(e: Expr) -> bool:
    return all(x.op == "var" for _, x in _terms(e))
