"""What a spec asks about its chain: paths, start, truncations, steps, tolerances and expectations."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.exact import exact
from mcbound.formula.expr import compare, const, every, some, var
from mcbound.spec import schema
from mcbound.spec.conditions import check_operands
from mcbound.spec.document import Node, Text, brief, from_python, from_yaml, suggest
from mcbound.spec.model import Expectation, Formula, Lattice, Paths, RealAxis, Reals, Start
from mcbound.spec.scope import RESERVED, Constant, Scope, plain
from mcbound.spec.space import StateReader, float_range

MAX_LISTED = {"truncations": 100, "steps": 1000, "epsilon": 100}
WORDS = re.compile(r"paths|name|spec|.*\b(kind|space|time|method)|.*status")
"""The report's fields that hold text."""
_WORD, _QUOTED = r"[^\W\d]\w*", re.compile(r"""(["'])(.*?)\1""")
_SHOWN = 8
"""The entries of a list that a message repeats."""


def read_paths(document: schema.Document, states: StateReader) -> Paths:
    """Returns the path system that the spec asks for."""
    written, location = document.paths, document.at("paths")
    name = str(written.one_of("linear", "explicit") if isinstance(written, schema.Paths) else written)
    on_reals = isinstance(states.space, Reals)
    if on_reals and name not in ("auto", "linear"):
        raise InputError(f"{name} paths need a discrete space; on reals use `paths: linear`", location)
    if not isinstance(written, schema.Paths):
        return Paths(name, location=location)
    if written.linear is not None:
        step = states.params.constant(written.linear.step)
        if not 0 < float(step) < math.inf:
            raise step.refuse("step", "positive and finite")
        if not on_reals and step.value != 1:
            raise InputError("only paths on reals have a step; write `paths: linear`", step.location)
        return Paths(name, step.fraction(), location=location)
    explicit = tuple(_path(path, states, written) for path in written.explicit or ())
    return Paths(name, explicit=explicit, location=location)


def _path(path: list[Any], states: StateReader, paths: schema.Paths) -> tuple[tuple[int, ...], ...]:
    if len(path) < 2:
        raise InputError(
            "a path needs two states or more; list them in order", path[0].location if path else paths.at()
        )
    return tuple(tuple(int(e.value) for e in states.point(node, node.location)) for node in path)


def read_start(document: schema.Document, states: StateReader, scope: Scope) -> Start | None:
    """Returns the spec's start, or None if it gives none."""
    written, location = document.start, document.at("start")
    if written == "worst" and "worst" in states.rows:
        raise InputError("a state is labelled 'worst'; give its row number, or leave `start` out", location)
    if written is None or written == "worst":
        if document.chain.restrict == "start":
            raise InputError("`restrict: start` needs a state to start from; add one", document.chain.at("restrict"))
        return None if written is None else Start(location=location)
    if isinstance(written, schema.Start):
        return Start(weight=scope.formula(written.weight), location=location)
    return Start(point=states.point(written, location), location=location)


def _listed(document: schema.Document, key: str, params: Scope) -> list[Constant]:
    values = params.constants(getattr(document, key))
    if not values:
        raise InputError(f"{key} is empty; list a value, or leave the key out", document.at(key))
    if len(values) > MAX_LISTED[key]:
        raise InputError(f"{key} takes at most {MAX_LISTED[key]:,} values; list fewer", document.at(key))
    return values


def read_lists(document: schema.Document, params: Scope, continuous_time: bool) -> dict[str, Any]:
    """Returns those of truncations, steps and epsilon that are given, by key."""
    readers = {
        "truncations": lambda size: size.integer("a truncation", 1, 10**15),
        "steps": _time if continuous_time else lambda step: step.integer("a step in discrete time", 0, 1e300),
        "epsilon": _epsilon,
    }
    return {
        key: tuple(map(read, _listed(document, key, params)))
        for key, read in readers.items()
        if getattr(document, key) is not None
    }


def _time(time: Constant) -> int | Fraction:
    if not 0 <= float(time) < math.inf:
        raise time.refuse("a time", "finite and at least 0")
    value = time.fraction()
    return int(value) if value.denominator == 1 else value


def _epsilon(epsilon: Constant) -> Fraction:
    if not 0 < float(epsilon) < 1:
        raise epsilon.refuse("epsilon", "between 0 and 1")
    return epsilon.fraction()


def read_precision(document: schema.Document, params: Scope) -> dict[str, Fraction]:
    """Returns the standard errors that the spec asks for, by the observable's name."""
    found = {}
    for name, text in document.precision.items():
        if name not in document.observe:
            remedy = suggest(name, document.observe) if document.observe else "add it under `observe`"
            raise InputError(f"{brief(name)} is not an observable; {remedy}", name.location)
        if not 0 < float(error := params.constant(text)) < math.inf:
            raise error.refuse("a standard error", "positive and finite")
        found[str(name)] = error.fraction()
    return found


def read_reach(document: schema.Document, states: StateReader, scope: Scope) -> dict[str, Formula]:
    """Returns the sets to be hit, by name."""
    if document.reach and isinstance(states.space, Reals):
        raise InputError(
            "`reach` needs a discrete space; on reals, `observe` gives a set's stationary probability",
            document.at("reach"),
        )
    return {
        str(name): _set(node, states, scope) if isinstance(node, Text) else listed_set(node, name.location, states)
        for name, node in document.reach.items()
    }


def listed_set(nodes: list[Any], location: Location, states: StateReader) -> Formula:
    """Returns the set of the listed states. Where a state has several coordinates, a flat list is one state."""
    if not nodes:
        raise InputError("this set is empty; list a state", location)
    names = [var(axis.name) for axis in states.space.axes]
    if not states.rows:
        states.params.constants(nodes)  # It refuses a comma inside a number.
    is_one = len(names) > 1 and len(states.params.constants(nodes[0])) < len(names) and isinstance(nodes[0], Text)
    points = [states.point(node, getattr(node, "location", location)) for node in ([nodes] if is_one else nodes)]
    tests = (every(compare("eq", x, at) for x, at in zip(names, point, strict=True)) for point in points)
    return Formula(some(tests), _as_written(nodes), location)


def _as_written(node: Any) -> str:
    if not isinstance(node, list):
        return str(node)
    return f"[{', '.join(map(_as_written, node[:_SHOWN]))}{', ...' * (len(node) > _SHOWN)}]"


def _set(text: Text, states: StateReader, scope: Scope) -> Formula:
    """A condition on the state, in which a label stands for its row; or else labels alone, with commas between."""
    rows, name = states.rows, states.space.axes[0].name
    labels = [text] if text in rows else [label.strip() for label in text.split(",")]
    if all(label in rows for label in labels):
        expr = some(compare("eq", var(name), const(rows[label])) for label in labels)
        return Formula(expr, str(text), text.location)
    if isinstance(nodes := _list_in(text), list):
        return listed_set(nodes, text.location, states)
    words = set(re.findall(rf"{_WORD}(?![\w(])", _QUOTED.sub("", text)))
    if rows and name not in words and words - scope.names.keys():
        unknown = next(label for label in labels if label not in rows)
        remedy = suggest(unknown, rows) if len(words) <= len(labels) else f"write a condition on {name}"
        raise InputError(f"no state is labelled {brief(unknown)}; {remedy}", text.location)
    formula = _labelled(text, words, states, scope)
    if not formula.expr.variables:
        value = formula.expr.integer if text.lstrip("-").isdigit() else 0
        raise InputError(
            f"`{text}` does not depend on the state; write a condition on a coordinate, such as `{name} == {value}`",
            text.location,
        )
    return formula


def _list_in(text: Text) -> Node | None:
    """The list that `--set` gives as text. A formula such as [0, 1, 1][x] is none."""
    with suppress(InputError):
        return from_python(from_yaml(str(text), ""), text.location) if text.startswith("[") else None
    return None


def read_observable(text: Text, states: StateReader, scope: Scope) -> Formula:
    """Returns a function of the state. A label must be quoted or compared with x, so that `e^x` keeps its meaning."""
    return _labelled(text, set(re.findall(rf"\bx\s*(?:[=!<>]=|[<>])\s*({_WORD})(?![\w(])", text)), states, scope)


def _labelled(text: Text, words: set[str], states: StateReader, scope: Scope) -> Formula:
    """A formula in which a label stands for its row, if it is quoted or among these words and is no param."""
    rows = states.rows

    def row_of(quoted: re.Match[str]) -> str:
        if quoted[2] not in rows:
            raise InputError(f"no state is labelled {brief(quoted[2])}; {suggest(quoted[2], rows)}", text.location)
        return str(rows[quoted[2]]).ljust(len(quoted[0]))  # Later columns keep their places, for messages.

    written = Text.at(_QUOTED.sub(row_of, text), text.location) if rows else text
    bare = (words - scope.names.keys() - RESERVED) & rows.keys()
    scope = scope.with_names({word: const(rows[word]) for word in bare})
    formula = scope.formula(written)
    if re.search(r"\b(and|or)\b", written):
        check_operands(written, scope, bare, states.space.axes[0].name)
    return replace(formula, text=str(text))


def read_window(document: schema.Document, space: Lattice | Reals, params: Scope) -> dict[str, tuple[float, float]]:
    """Returns the range at which the spec cuts each real axis, by the axis's name."""
    if document.window and not isinstance(space, Reals):
        raise InputError("a window cuts real axes; on integers use `truncations`", document.at("window"))
    window, axes = {}, {axis.name: axis for axis in space.axes if isinstance(axis, RealAxis)}
    for name, node in document.window.items():
        if name not in axes:
            raise InputError(f"{brief(name)} is not a coordinate; {suggest(name, axes)}", name.location)
        low, high = map(float, params.pair(node, name.location))
        least, most = float_range(axes[name])
        low, high = max(low, least), min(high, most)
        if not -math.inf < low < high < math.inf:
            message = f"the window of {name} must be finite and meet its range; write [low, high]"
            raise InputError(message, name.location)
        window[str(name)] = low, high
    return window


def read_expectation(path: Text, written: schema.Expectation, states: StateReader) -> Expectation:
    """Returns one entry of the `expect` block, with its formulas evaluated."""
    params = states.params
    if written.equals is None and written.min is None and written.max is None:
        raise InputError(f"nothing is expected of {path}; add equals, min or max", path.location)
    rel = Expectation.rel
    if written.rel is not None:
        tolerance = params.constant(written.rel)
        if not 0 <= (rel := float(tolerance)) < math.inf:
            raise tolerance.refuse("rel", "finite and at least 0")
    try:
        low, high = (None if end is None else _figure(end, params) for end in (written.min, written.max))
        equals = None if written.equals is None else _expected(path, written.equals, states)
    except ArithmeticError:
        # A formula with no value at these params fails its check, and leaves the chain to be judged.
        return Expectation(str(path), "undefined", location=path.location)
    return Expectation(str(path), equals, low, high, rel, path.location)


def _figure(text: Text, params: Scope) -> int | float:
    return plain(exact(params.formula(text).expr))


def _expected(path: str, text: Text, states: StateReader) -> float | int | str | bool:
    if WORDS.fullmatch(path) or (text in states.rows and re.search("start|bottleneck", path)):
        return str(text)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text in ("null", "~"):
        raise InputError("a null figure always fails; remove this expectation", text.location)
    try:
        return _figure(text, states.params)
    except InputError:
        if re.fullmatch(r"[^\W\d][\w-]*", text):
            return str(text)
        raise
