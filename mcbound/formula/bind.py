"""A syntax tree and the meaning of its names -> an expression, with lists and loops written out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeAlias

from mcbound.errors import NOWHERE, InputError, Location
from mcbound.formula import expr as ex
from mcbound.formula.exact import whole_number
from mcbound.formula.expr import Expr, call, choose, compare, const, every, negate, some
from mcbound.formula.hints import name_hint
from mcbound.formula.linear_algebra import Value as Value
from mcbound.formula.linear_algebra import dot, logdet, solve
from mcbound.formula.logarithms import written_log
from mcbound.formula.parser import Syntax

MAX_TERMS = 2_000_000
"""Turns of all the loops in one formula."""
_LONG = 1000

Scope: TypeAlias = Mapping[str, Value]


def binomial(n: Expr, k: Expr) -> Expr:
    """Return the binomial coefficient, which is 0 where k or n - k is a negative whole number."""
    if n.integer is not None and n.integer < 0:
        return const(-1) ** k * binomial(k - n - 1, k)
    poles = (every([compare("lt", u, 0), compare("eq", call("floor", u), u)]) for u in (k, n - k))
    return choose(some(poles), 0, call("gamma", n + 1) / (call("gamma", k + 1) * call("gamma", n - k + 1)))


def _plain(name: str) -> Callable[[Expr], Expr]:
    return lambda x: call(name, x)


_CONSTANTS = {"pi": ex.PI, "e": call("exp", 1), "inf": ex.INF}
_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{name: _plain(name) for name in ("exp", "abs", "floor", "sin", "cos", "tanh", "gamma", "lgamma", "erf", "Phi")},
    "log": written_log,
    "log1p": lambda x: written_log(1 + x),
    "logistic": lambda x: 1 / (1 + call("exp", -x)),
    "sqrt": lambda x: x ** (const(1) / 2),
    "ceil": lambda x: -call("floor", -x),
    "factorial": lambda x: call("gamma", x + 1),
    "binomial": binomial,
}
_OF_LISTS: dict[str, Callable[..., Value]] = {
    "len": lambda x: const(len(x)),
    "dot": dot,
    "solve": solve,
    "logdet": logdet,
}
_REDUCTIONS: dict[str, Callable[[list[Expr]], Expr]] = {
    "sum": lambda items: ex.add(*items),
    "prod": lambda items: ex.mul(*items),
    "all": every,
    "any": some,
    "min": lambda items: call("min", *items),
    "max": lambda items: call("max", *items),
}
_NEUTRAL = {"sum": ex.ZERO, "prod": ex.ONE, "all": ex.ONE, "any": ex.ZERO, "min": ex.INF, "max": -ex.INF}
_RELATIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "<": lambda a, b: compare("lt", a, b),
    "<=": lambda a, b: compare("le", a, b),
    ">": lambda a, b: compare("lt", b, a),
    ">=": lambda a, b: compare("le", b, a),
    "==": lambda a, b: compare("eq", a, b),
    "!=": lambda a, b: negate(compare("eq", a, b)),
}


def _fail(message: str, tree: Syntax) -> NoReturn:
    raise InputError(message, Location(column=tree.column))


def _unknown(what: str, tree: Syntax, known: Iterable[str]) -> NoReturn:
    names = sorted(known)
    remedy = name_hint(tree.value, names) or f"the {what}s here are {', '.join(names[:30])}"
    _fail(f"unknown {what} `{tree.value}`; {remedy}", tree)


def _pick(items: tuple[Any, ...], index: Expr) -> Value:
    """items[index], for an index that depends on the state."""
    if items and all(isinstance(item, tuple) and len(item) == len(items[0]) for item in items):
        return tuple(_pick(column, index) for column in zip(*items, strict=True))
    return call("lookup", index, *(item if isinstance(item, Expr) else ex.UNDEFINED for item in items))


def unpacked(names: Sequence[str], item: Value, location: Location = NOWHERE) -> dict[str, Value]:
    """Return the meaning of a loop's names in one turn. Several names share out the entries of a list."""
    if len(names) == 1:
        return {names[0]: item}
    if isinstance(item, Expr) or len(item) != len(names):
        found = "is one number" if isinstance(item, Expr) else f"has {len(item)} entries"
        raise InputError(f"the loop has {len(names)} names, but an item {found}; give each entry one name", location)
    return dict(zip(names, item, strict=True))


class Binder:
    """Binds any number of formulas under one budget for their loops."""

    def __init__(self) -> None:
        self.terms = 0
        self.latest: dict[str, tuple[dict[str, Value | None], Value]] = {}
        """For each form of call or list, the meanings of its names when it was last read, and its value then."""

    def spend(self, terms: int, tree: Syntax) -> None:
        """Count turns of a loop against the budget, and refuse the formula if that runs out."""
        self.terms += terms
        if self.terms > MAX_TERMS:
            message = f"the loops of a formula run over {MAX_TERMS:,} times; use a closed form or less data"
            raise InputError(message, Location(column=tree.column))

    def bind(self, tree: Syntax, scope: Scope) -> Value:
        """Return a whole formula's value. Its loops are counted first, so that too many are refused at once."""
        if tree.has_loop:
            self.spend(turns := Binder().turns(tree, scope, MAX_TERMS - self.terms), tree)
            self.terms -= turns
        return self.value(tree, scope)

    def turns(self, tree: Syntax, scope: Scope, most: int) -> int:
        """Return a lower bound on the turns of a formula's loops. Counting stops once it passes `most`."""
        if tree.kind != "for":
            certain = tree.children[:1] if tree.kind in ("if", "and", "or") else tree.children
            return sum(self.turns(child, scope, most) for child in certain if child.has_loop)
        source, guard, body = tree.children
        count = 0
        with suppress(InputError):  # a range that depends on the state, or a mistake that binding will report
            is_range = (source.kind, source.value) == ("call", "range")
            items: Sequence[Any] = self.integers(source, scope) if is_range else self.sequence(source, scope)
            count = len(items)
            alike = tree.loop_names.isdisjoint(tree.value)
            for item in (items[:1] if alike else items) if body.has_loop else ():
                if count > most:
                    break
                inner = {**scope, **unpacked(tree.value, const(item) if is_range else item)}
                if self.number(guard, inner) is not ex.ZERO:
                    count += self.turns(body, inner, most - count) * (len(items) if alike else 1)
        return count

    def number(self, tree: Syntax, scope: Scope) -> Expr:
        """Return a tree's value, which must not be a list."""
        value = self.value(tree, scope)
        if not isinstance(value, Expr):
            _fail("this is a list where a number is needed; take one entry, as in s[0], or its sum", tree)
        return value

    def sequence(self, tree: Syntax, scope: Scope) -> tuple[Any, ...]:
        """Return a tree's value, which must be a list."""
        value = self.value(tree, scope)
        if isinstance(value, Expr):
            _fail("this is a number where a list is needed; use a list, a vector or range(n)", tree)
        return value

    def value(self, tree: Syntax, scope: Scope) -> Value:
        """Return a tree's value: an expression, or a tuple of values."""
        match tree.kind:
            case "name":
                if tree.value in scope:
                    return scope[tree.value]
                if tree.value not in _CONSTANTS:
                    if tree.value in _FUNCTIONS | _REDUCTIONS | _OF_LISTS:
                        _fail(f"`{tree.value}` is a function; write {tree.value}(...), with round brackets", tree)
                    _unknown("name", tree, [*scope, *_CONSTANTS])
                return _CONSTANTS[tree.value]
            case "index":
                return self.index(tree, scope)
            case "number":
                return const(tree.value)
            case "list":
                return tuple(self.value(child, scope) for child in tree.children)
            case "for" | "call":
                return self.remembered(tree, scope)
            case "if":
                return self.branch(tree, scope)
            case "and" | "or":
                return self.logic(tree, scope)
        operands = [self.number(child, scope) for child in tree.children]
        return _operate(tree, self.copied(operands, tree) if tree.kind == "sum" else operands)

    def copied(self, terms: list[Expr], tree: Syntax) -> list[Expr]:
        """Return the terms of a sum. A long sum among them will be copied into it, which counts as a loop."""
        self.spend(sum(len(term.args) for term in terms if len(term.args) > _LONG and term.op == "add"), tree)
        return terms

    def remembered(self, tree: Syntax, scope: Scope) -> Value:
        """Return a call or a list with a loop. One that is written twice, or that a loop leaves alone, is read once."""
        meanings, value = self.latest.get(tree.form, (None, ex.ZERO))
        if meanings is None or any(scope.get(name) is not meaning for name, meaning in meanings.items()):
            value = self.call(tree, scope) if tree.kind == "call" else tuple(self.loop(tree, scope, None))
            self.latest[tree.form] = {name: scope.get(name) for name in tree.names}, value
        return value

    def branch(self, tree: Syntax, scope: Scope) -> Value:
        """Return `A if C else B`. If C is constant, the other branch is not read."""
        condition = self.number(tree.children[0], scope)
        if condition.rational is not None:
            return self.value(tree.children[1 if condition.rational else 2], scope)
        return choose(condition, *(self.number(child, scope) for child in tree.children[1:]))

    def logic(self, tree: Syntax, scope: Scope) -> Expr:
        """Return an `and` or an `or`, which is read only as far as a constant that decides it."""
        operands = []
        for child in tree.children:
            operands.append(self.number(child, scope))
            if operands[-1].rational is not None and bool(operands[-1].rational) == (tree.kind == "or"):
                break
        return some(operands) if tree.kind == "or" else every(operands)

    def index(self, tree: Syntax, scope: Scope) -> Value:
        """Return an entry of a list."""
        items, index = self.sequence(tree.children[0], scope), self.number(tree.children[1], scope)
        if index.variables:
            self.spend(len(items), tree)
            return _pick(items, index)
        position = whole_number(index)
        if position is None or not 0 <= position < len(items):
            _fail(f"this index is not among 0 to {len(items) - 1}; to wrap around, write (k + 1) % n", tree)
        value: Value = items[position]
        return value

    def loop(self, tree: Syntax, scope: Scope, neutral: Expr | None) -> list[Any]:
        """Return the items of a list or a loop. Where a filter depends on the state, `neutral` fills in."""
        if tree.kind != "for":
            return list(self.sequence(tree, scope))
        source, guard, body = tree.children
        items = self.sequence(source, scope)
        self.spend(len(items), tree)
        found, inner, place = [], dict(scope), Location(column=tree.column)
        always = const(guard.value) if guard.kind == "number" else None
        for item in items:
            inner.update(unpacked(tree.value, item, place))
            condition = always or self.number(guard, inner)
            if condition.rational is None:
                if neutral is None:
                    _fail("a list cannot be filtered by the state; use the condition inside sum(...)", guard)
                found += [choose(condition, x, neutral) for x in _numbers(self.loop(body, inner, neutral), body)]
            elif condition is not ex.ZERO:
                found += self.loop(body, inner, neutral)
        return found

    def call(self, tree: Syntax, scope: Scope) -> Value:
        """Return the value of a call to a function."""
        name, children = tree.value, tree.children
        if name in _REDUCTIONS:
            return self.reduce(tree, scope)
        if name == "range":
            return self.range(tree, scope)
        if name not in _OF_LISTS and name not in _FUNCTIONS:
            if name in scope:
                _fail(f"`{name}` is not a function; write {name} * (...), or {name}[...] for an entry", tree)
            _unknown("function", tree, [*_FUNCTIONS, *_REDUCTIONS, *_OF_LISTS, "range"])
        count = 2 if name in ("binomial", "dot", "solve") else 1
        if len(children) != count:
            remedy = "; for a base b, write log(x)/log(b)" * (name == "log")
            _fail(f"{name} takes {count} argument{'s' * (count > 1)}, not {len(children)}{remedy}", tree)
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(self.number(child, scope) for child in children))
        lists = [self.sequence(child, scope) for child in children]
        if name != "len":
            self.spend(sum(len(row) if isinstance(row, tuple) else 1 for row in lists[0]), tree)
        try:
            return _OF_LISTS[name](*lists)
        except InputError as error:
            _fail(error.message, tree)

    def integers(self, tree: Syntax, scope: Scope) -> Sequence[int]:
        """Return the values of a call to range, as far as one past the limit."""
        ends = [whole_number(self.number(child, scope)) for child in tree.children]
        whole = [end for end in ends if end is not None]
        if not 1 <= len(ends) <= 3 or whole != ends or whole[2:] == [0]:
            _fail("range takes one to three whole numbers; only in sum and prod may they use the state", tree)
        return range(*whole)[: MAX_TERMS + 1]

    def range(self, tree: Syntax, scope: Scope) -> tuple[Expr, ...]:
        """Return the values of a call to range, as expressions."""
        items = self.integers(tree, scope)
        self.spend(len(items) if len(items) > MAX_TERMS else 0, tree)
        return tuple(map(const, items))

    def reduce(self, tree: Syntax, scope: Scope) -> Expr:
        """Return a sum, prod, all, any, min or max."""
        name, children = tree.value, tree.children
        if len(children) != 1:
            items = [self.number(child, scope) for child in children]
        elif name in ("sum", "prod") and (fold := self.fold(name, children[0], scope)):
            return fold
        else:
            items = _numbers(self.loop(children[0], scope, _NEUTRAL[name]), tree)
        if not items and name in ("min", "max"):
            _fail(f"{name} needs at least one value", tree)
        return _REDUCTIONS[name](self.copied(items, tree) if name == "sum" else items)

    def fold(self, name: str, tree: Syntax, scope: Scope) -> Expr | None:
        """Return a sum or product over a range that depends on the state, if this is one."""
        if tree.kind != "for" or (tree.children[0].kind, tree.children[0].value) != ("call", "range"):
            return None
        source, guard, body = tree.children
        ends = [self.number(child, scope) for child in source.children]
        if len(ends) > 2 or len(tree.value) > 1 or not any(end.variables for end in ends):
            return None
        index = f"{tree.value[0]}@{tree.column}"
        inner = {**scope, tree.value[0]: ex.var(index)}
        term = _REDUCTIONS[name](_numbers(self.loop(body, inner, _NEUTRAL[name]), body))
        term = choose(self.number(guard, inner), term, _NEUTRAL[name])
        return Expr("fold", (*[ex.ZERO, *ends][-2:], term), ("add" if name == "sum" else "mul", index))


def _numbers(items: list[Any], tree: Syntax) -> list[Expr]:
    if not all(isinstance(item, Expr) for item in items):
        _fail("this is a list of lists where numbers are needed; loop over its entries too", tree)
    return items


def _operate(tree: Syntax, operands: list[Expr]) -> Expr:
    first, rest = operands[0], operands[1:]
    match tree.kind:
        case "not":
            return negate(first)
        case "negate":
            return -first
        case "power":
            return first ** rest[0]
        case "compare":
            return every(_RELATIONS[op](a, b) for op, a, b in zip(tree.value, operands, rest, strict=False))
        case "sum":
            return ex.add(first, *(x if op == "+" else -x for op, x in zip(tree.value, rest, strict=True)))
    factors = [first]
    for op, x in zip(tree.value, rest, strict=True):
        if op == "*":
            factors.append(x)
        else:
            factors = [ex.mul(*factors) / x if op == "/" else call("mod", ex.mul(*factors), x)]
    return ex.mul(*factors)
