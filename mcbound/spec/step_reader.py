"""The kind `draws`: its space, and its statements with their loops and vectors written out."""

import math
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value, unpacked
from mcbound.formula.exact import whole_number
from mcbound.formula.expr import INF, ZERO, Expr, compare, const, var
from mcbound.formula.laws import LAWS, VECTOR_LAWS
from mcbound.formula.parser import Syntax
from mcbound.formula.statement_parser import StatementSyntax, parse_statement
from mcbound.spec import schema
from mcbound.spec.document import Text
from mcbound.spec.model import Axis, DrawsSpec, Lattice, RealAxis, Reals, Statement
from mcbound.spec.multi_normal import draw_normal_vector
from mcbound.spec.scope import RESERVED, Scope, evaluate, flatten, placed
from mcbound.spec.space import MAX_AXES, read_lattice, read_reals

MAX_STATEMENTS = 100_000
_UNSET = "#unset"
"""The variable that stands for each entry of a temporary vector until it is set."""
_OTHER_NAMES = {"n": "normal", "gaussian": "normal", "t": "student_t", "u": "uniform", "ig": "inv_gamma"}


def draws(chain: schema.Draws, params: Scope) -> tuple[DrawsSpec, Scope]:
    """Returns a `draws` chain, and the scope of the spec's other formulas."""
    space, scope = _space(chain, params)
    if not chain.step:
        raise InputError("the step is empty; list its statements, as in `- x ~ normal(0.9*x, 1)`", chain.at("step"))
    parsed = []
    for text in chain.step:
        with placed(text.location):
            parsed.append(parse_statement(str(text)))
    reader = _Reader(space, scope, params, {syntax.name for syntax in parsed})
    for text, syntax in zip(chain.step, parsed, strict=True):
        with placed(text.location):
            reader.read(text, syntax)
    for name, result in zip(reader.axes, reader.results, strict=True):
        if result == name:
            message = f"no statement sets {name}; draw it, or if it never changes, make it a param"
            raise InputError(message, chain.at("step"))
    return DrawsSpec(space, tuple(reader.statements), tuple(reader.results), tuple(reader.echoes)), scope


def _space(chain: schema.Draws, params: Scope) -> tuple[Lattice | Reals, Scope]:
    keys = [key for key in chain.keys_in_order() if key in ("integers", "reals") and getattr(chain, key)]
    if not keys:
        raise InputError("there are no coordinates; declare them, as in `reals: {x: [-inf, inf]}`", chain.at())
    if chain.restrict:
        raise InputError("`restrict` does not apply to `kind: draws`; narrow the ranges instead", chain.at("restrict"))
    axes, scope = list[Axis | RealAxis](), params
    for key in keys:
        space, scope = (read_lattice if key == "integers" else read_reals)(
            getattr(chain, key), None, scope, chain.at(key)
        )
        if isinstance(space, Lattice) and space.permutations:
            raise InputError("draws cannot keep a permutation; use `kind: moves`", chain.at(key))
        axes += space.axes
    return space if len(keys) == 1 else Reals(tuple(map(_as_real, axes))), scope


def _as_real(axis: Axis | RealAxis) -> RealAxis:
    if isinstance(axis, RealAxis):
        return axis
    low, high = (None if math.isinf(end) else const(int(end)) for end in (axis.low, axis.high))
    return RealAxis(axis.name, low, high, axis)


class _Reader:
    """Runs through the statements, keeping the expression that each name stands for by now."""

    def __init__(self, space: Lattice | Reals, scope: Scope, params: Scope, assigned: set[str]) -> None:
        self.names, self.binder, self.params, self.assigned = dict(scope.names), scope.binder, params, assigned
        self.declared = scope.names.keys() - params.names.keys()
        self.axes = {name: k for k, name in enumerate([axis.name for axis in space.axes])}
        self.results = list(self.axes)
        self.statements, self.echoes = list[Statement](), list[str]()

    def read(self, text: Text, syntax: StatementSyntax) -> None:
        self.text, self.syntax = text, syntax
        if syntax.name in self.params.names or syntax.name in RESERVED:
            raise InputError(f"`{syntax.name}` is a param, so no statement can set it; use another name")
        if not syntax.law and _is_law(first := syntax.arguments[0]):
            raise InputError(f"a draw takes ~ and not =; write `{syntax.name} ~ {first.value}(...)`")
        for inner in (found for tree in syntax.arguments for found in _laws_in(tree)):
            remedy = f"draw it in an earlier statement, as in `z ~ {inner.value}(...)`, and use z here"
            raise InputError(f"a formula cannot hold a draw; {remedy}", Location(column=inner.column))
        self.echoes.append(syntax.echo(self._parameters(syntax.law) if syntax.law else ()))
        for indices in self._turns(syntax.loops, {}):
            self.scope = self.names | indices
            place = [self._index(tree) for tree in syntax.indices]
            label = syntax.name + "".join(f"[{k}]" for k in place)
            values = [self._value(tree) for tree in syntax.arguments]
            value = self._draw(label, syntax.law.value, values) if syntax.law else self._assign(label, values[0])
            self.names[syntax.name] = self._stored(self.names.get(syntax.name), place, value)

    def _parameters(self, law: Syntax) -> tuple[str, ...]:
        known, place = (
            VECTOR_LAWS | {name: found.parameters for name, found in LAWS.items()},
            Location(column=law.column),
        )
        if law.value not in known:
            tried = law.value.lower()
            near = [_OTHER_NAMES[tried]] if tried in _OTHER_NAMES else get_close_matches(tried, known, 1)
            guesses = [f"did you mean {name}({', '.join(known[name])})?" for name in near]
            remedy = guesses[0] if guesses else f"the laws are {', '.join(sorted(known))}"
            raise InputError(f"unknown law `{law.value}`; {remedy}", place)
        if len(law.children) != len(names := known[law.value]):
            count = f"{len(names)} argument{'s' * (len(names) > 1)}, not {len(law.children)}"
            raise InputError(f"{law.value} takes {count}; write {law.value}({', '.join(names)})", place)
        return names

    def _turns(self, loop: Syntax, indices: dict[str, Value]) -> Iterator[dict[str, Value]]:
        if loop.kind != "for":
            yield indices
            return
        source, guard, body = loop.children
        items, place = self.binder.sequence(source, self.names | indices), Location(column=loop.column)
        self.binder.spend(len(items), loop)
        for item in items:
            inner = indices | dict(unpacked(loop.value, item, place))
            if (condition := self.binder.number(guard, self.names | inner)).variables:
                remedy = "put the condition in the formula, as `A if C else B`"
                raise InputError(f"a statement's loop cannot be filtered by the state; {remedy}", place)
            if evaluate(condition, place):
                yield from self._turns(body, inner)

    def _value(self, tree: Syntax) -> Value:
        for name in sorted(tree.names & self.assigned - self.scope.keys() - _loop_indices(tree)):
            remedy = "set it in an earlier statement, or declare it as a coordinate to carry it from the step before"
            raise InputError(f"`{name}` is read before it is set; {remedy}", Location(column=tree.column))
        value = self.binder.bind(tree, self.scope)
        if any(_UNSET in e.variables for e in flatten(value, self.text.location)):
            message = "this reads an entry of a temporary vector before it is set; set it in an earlier statement"
            raise InputError(message, Location(column=tree.column))
        return value

    def _index(self, tree: Syntax) -> int:
        index = self._value(tree)
        position = whole_number(index) if isinstance(index, Expr) and not index.variables else None
        if position is None or not 0 <= position < MAX_AXES:
            message = (
                f"the index that is set must be a whole number from 0 to {MAX_AXES - 1:,}, and cannot use the state"
            )
            raise InputError(f"{message}; loop over every entry, with `A if C else B`", Location(column=tree.column))
        return position

    def _stored(self, old: Value | None, place: list[int], value: Value) -> Value:
        """The value of a name once one of its entries is set."""
        if not place:
            return value
        items = () if old is None or old is var(_UNSET) else old
        if isinstance(items, Expr):
            raise InputError(f"`{self.syntax.name}` is a number there, and takes no index; remove the index")
        k, padded = place[0], items + (var(_UNSET),) * (place[0] + 1 - len(items))
        return (*padded[:k], self._stored(padded[k], place[1:], value), *padded[k + 1 :])

    def _emit(self, label: str, law: str | None, arguments: tuple[Expr, ...], limits: Any = None) -> Expr:
        axis, name = self.axes.get(label), self.syntax.name
        if label and axis is None and name in self.declared:
            size = self.names[name]
            shape = "one number" if isinstance(size, Expr) else f"a vector of {len(size)}, from {name}[0]"
            raise InputError(f"this sets {label}, but {name} is declared as {shape}; make them agree")
        if len(self.statements) >= MAX_STATEMENTS:
            raise InputError(f"a step has at most {MAX_STATEMENTS:,} statements with its loops written out; use fewer")
        result, text = f"{label}#{len(self.statements)}", self.text
        self.statements.append(Statement(result, law, arguments, limits, axis, label, str(text), text.location))
        if axis is not None:
            self.results[axis] = result
        return var(result)

    def _keep(self, value: Expr) -> Expr:
        return self._emit("", None, (value,)) if value.variables and value.args else value

    def _entries(self, label: str, sizes: set[int]) -> list[str]:
        """The labels of a vector that one statement sets whole, or none if it sets a number."""
        if label in self.declared and not isinstance(old := self.names[label], Expr):
            sizes = sizes | {len(old)}
        if len(sizes) > 1:
            raise InputError(f"this mixes lists of {min(sizes)} and {max(sizes)} entries; give them one length")
        return [f"{label}[{k}]" for size in sizes for k in range(size)]

    def _assign(self, label: str, value: Value) -> Value:
        if entries := self._entries(label, set() if isinstance(value, Expr) else {len(value)}):
            return tuple(self._assign(entry, _entry(value, k)) for k, entry in enumerate(entries))
        if value == () and self.syntax.name in self.declared:
            raise InputError(f"this sets {label} to an empty list; give it a value")
        is_plain = not (isinstance(value, Expr) and value.variables and value.args)
        if isinstance(value, tuple) or (is_plain and self.syntax.name not in self.declared):
            return value
        return self._emit(label, None, (value,))

    def _draw(self, label: str, law: str, arguments: list[Value]) -> Value:
        ends = zip(self.syntax.limits or (), (-INF, INF), strict=False)
        limits = [self._value(tree) if tree else default for tree, default in ends]
        if law not in VECTOR_LAWS:
            if law == "categorical":
                if isinstance(weights := arguments[0], Expr) or not all(isinstance(x, Expr) for x in weights):
                    raise InputError("categorical takes a list of weights, each a number; write categorical([1, 2, 1])")
                arguments = list(weights)
            return self._each(label, law, arguments, limits)
        if limits:
            raise InputError(f"{law} cannot be truncated; draw the entries one by one, each with its T[a, b]")
        entries = self._entries(label, set() if isinstance(arguments[0], Expr) else {len(arguments[0])})

        def draw(k: int, mean: Expr, sd: Expr) -> Expr:
            return self._emit(entries[k], "normal", (mean, sd))

        mean, matrix = arguments
        return tuple(draw_normal_vector(mean, matrix, law != "multi_normal", self._keep, draw, self.text.location))

    def _each(self, label: str, law: str, arguments: list[Any], limits: list[Any]) -> Value:
        """One draw, or independent ones for the entries of lists."""
        if entries := self._entries(label, {len(x) for x in arguments + limits if not isinstance(x, Expr)}):
            return tuple(
                self._each(entry, law, [_entry(x, k) for x in arguments], [_entry(x, k) for x in limits])
                for k, entry in enumerate(entries)
            )
        if not all(isinstance(x, Expr) for x in arguments + limits):
            raise InputError("a parameter is an empty list; give it a value")
        location, required = self.text.location, LAWS[law].domain(*arguments)
        if limits:
            order = "le" if LAWS[law].family.is_whole else "lt"
            is_empty = limits[0] is INF or limits[1] is -INF
            required["the truncation must leave some values, as T[low, high]"] = (
                ZERO if is_empty else compare(order, *limits)
            )
        required["the parameters must be finite"] = ZERO if {INF, -INF} & set(arguments) else const(1)
        for requirement, condition in required.items():
            if not condition.variables and not evaluate(condition, location):
                raise InputError(f"in {law}({', '.join(LAWS[law].parameters)}) for {label}, {requirement}; correct it")
        is_cut = limits and limits != [-INF, INF]
        return self._emit(label, law, tuple(arguments), tuple(limits) if is_cut else None)


def _is_law(tree: Syntax) -> bool:
    """gamma(x) and binomial(n, k) are functions too."""
    is_function = (tree.value, len(tree.children)) in (("gamma", 1), ("binomial", 2))
    return tree.kind == "call" and tree.value in LAWS | VECTOR_LAWS and not is_function


def _laws_in(tree: Syntax) -> Iterator[Syntax]:
    waiting = [tree]
    while waiting:
        if _is_law(tree := waiting.pop()):
            yield tree
        waiting += tree.children


def _entry(value: Value, k: int) -> Any:
    return value if isinstance(value, Expr) else value[k]


def _loop_indices(tree: Syntax) -> set[str]:
    own = set(tree.value) if tree.kind == "for" else set()
    return own.union(*(_loop_indices(child) for child in tree.children if child.has_loop))
