"""A spec's params: numbers, lists, formulas of earlier params and data from files, with `--set` applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value
from mcbound.formula.expr import Expr, const
from mcbound.spec.data.column import MAX_VALUES, read_columns
from mcbound.spec.data.files import Files
from mcbound.spec.data.formats import read_entries, table_of
from mcbound.spec.data.pairs import read_pairs
from mcbound.spec.data.settings import TABLE_SETTINGS, Options
from mcbound.spec.data.table import Table
from mcbound.spec.document import MAX_DEPTH, MAX_NODES, Node, Text, brief, from_python, suggest
from mcbound.spec.schema import FileParam
from mcbound.spec.scope import Scope, evaluate, flatten, plain

MAX_SHOWN = 5000
"""A report gives only the size of a param with more values than this."""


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
    scope, shown, reader = Scope({}), {}, _Reader(files)
    held = 0
    for name, node in written.items():
        scope.check_new(name, "a param")
        location = name.location
        if name in overrides:
            node = override(name, overrides[name])
            location = node.location
        value = reader.read(node) if isinstance(node, FileParam) else scope.value(node)
        entries = flatten(value, location)
        if (held := held + len(entries)) > 2 * MAX_NODES:
            raise InputError(f"the params hold more than {2 * MAX_NODES:,} values; use less data", location)
        shown[str(name)] = _shown(value, location) if len(entries) <= MAX_SHOWN else _size(value, entries, location)
        scope.names[str(name)] = value
    return scope, shown, reader.notes


@dataclass
class _Reader:
    """Reads params from files. A table that several of them use is split into cells once."""

    files: Files
    notes: list[str] = field(default_factory=list)
    tables: dict[tuple[Text, Options], Table] = field(default_factory=dict)

    def read(self, param: FileParam) -> Value:
        if param.edges:
            param.one_of("edges", "column", "columns")
            return self.edges(param)
        param.one_of("column", "columns", required=False)
        for setting in (name for name in ("weighted", "numbering") if getattr(param, name) is not None):
            raise InputError(f"{setting!r} applies to a graph; add `edges: true`, or remove it", param.at(setting))
        options = Options.of(param)
        options.allow_only(TABLE_SETTINGS, "a param without `edges: true`", param.at())
        if param.columns == []:
            raise InputError("'columns' is empty; name one, as in [x1, x2]", param.at("columns"))
        if (key := (param.file, options)) not in self.tables:
            self.tables[key] = table_of(*self.files.beside_spec(param.file), options)
        numbers, notes = read_columns(
            self.tables[key], param.columns or ([] if param.column is None else [param.column])
        )
        self.notes += notes
        columns = [tuple(const(x.exact(k) or 0) for k in range(len(x.values))) for x in numbers]
        return tuple(zip(*columns, strict=True)) if param.columns else columns[0]

    def edges(self, param: FileParam) -> Value:
        entries = read_entries(*self.files.beside_spec(param.file), replace(Options.of(param), kind="graph"))
        edges, notes = read_pairs(entries, param.numbering, bool(param.weighted))
        if len(edges) > MAX_VALUES // 3:
            message = f"a param holds at most {MAX_VALUES // 3:,} edges, not {len(edges):,}; use a smaller graph"
            raise InputError(message, param.at())
        self.notes += notes
        return tuple(tuple(map(const, edge)) for edge in edges)


def _size(value: Value, entries: list[Expr], location: Location) -> str:
    """What the report says of a long list, each of whose entries must still have a value."""
    for entry in entries:
        evaluate(entry, location)
    rows = len(value) if isinstance(value, tuple) else 1
    return f"{len(entries):,} values" + f" in {rows:,} rows" * (rows != len(entries))


def _shown(value: Value, location: Location, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"a list is nested more than {MAX_DEPTH} deep; flatten it", location)
    if isinstance(value, Expr):
        return plain(evaluate(value, location))
    return [_shown(item, location, depth + 1) for item in value]
