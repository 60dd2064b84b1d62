"""A spec's params: numbers, lists, formulas of earlier params and columns of data, with `--set` applied."""

from collections.abc import Mapping
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value
from mcbound.formula.expr import Expr, const
from mcbound.spec.data.column import read_column
from mcbound.spec.data.files import Files
from mcbound.spec.data.formats import table_of
from mcbound.spec.data.settings import Options
from mcbound.spec.document import MAX_DEPTH, MAX_NODES, Node, Text, brief, from_python, suggest
from mcbound.spec.schema import Column
from mcbound.spec.scope import Scope, evaluate, flatten, plain


def override(name: str, value: object) -> Node:
    """Returns a `--set` value as a node. The command line gives formula text; Python may give a number or a list."""
    return from_python(value, Location(f"--set {name}"))


def read_params(
    written: dict[Text, Any], overrides: Mapping[str, object], files: Files, source: str
) -> tuple[Scope, dict[str, Any], list[str]]:
    """Returns the params as formulas see them and as the report shows them, and notes on their files."""
    for name in overrides:
        if name not in written:
            remedy = suggest(name, written) if written else "add it under `params`"
            raise InputError(f"the spec has no param {brief(name)} to set; {remedy}", Location(source))
    scope, shown, notes = Scope({}), {}, list[str]()
    held = 0
    for name, node in written.items():
        scope.check_new(name, "a param")
        location = name.location
        if name in overrides:
            node = override(name, overrides[name])
            location = node.location
        value = _column(node, files, notes) if isinstance(node, Column) else scope.value(node)
        if (held := held + len(flatten(value, location))) > 2 * MAX_NODES:
            raise InputError(f"the params hold more than {2 * MAX_NODES:,} values; use less data", location)
        shown[str(name)] = _shown(value, location)
        scope.names[str(name)] = value
    return scope, shown, notes


def _column(column: Column, files: Files, notes: list[str]) -> Value:
    numbers, read = read_column(table_of(*files.beside_spec(column.file), Options.of(column)), column.column)
    if len(numbers.values) > MAX_NODES:
        raise InputError(f"the column has more than {MAX_NODES:,} values; summarise the data", column.at())
    notes += read
    return tuple(const(numbers.exact(k) or 0) for k in range(len(numbers.values)))


def _shown(value: Value, location: Location, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"a list is nested more than {MAX_DEPTH} deep; flatten it", location)
    if isinstance(value, Expr):
        return plain(evaluate(value, location))
    return [_shown(item, location, depth + 1) for item in value]
