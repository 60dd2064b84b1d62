"""A YAML file, a matrix file or a Python object -> a Spec."""

import re
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec import kinds, matrices, requests, schema
from mcbound.spec.data.edges import from_networkx
from mcbound.spec.data.entries import Entries, from_array
from mcbound.spec.data.files import DATA, Files, read_entries, suffix
from mcbound.spec.data.weights import is_graph
from mcbound.spec.document import Node, Text, brief, decode, from_python, from_yaml, suggest
from mcbound.spec.model import ChainSpec, Reals, Spec
from mcbound.spec.params import read_params
from mcbound.spec.scope import Scope
from mcbound.spec.space import StateReader

YAML = {".yaml", ".yml", ".json"}
FORMULA_KINDS: dict[str, Any] = {
    "birth-death": kinds.birth_death,
    "star": kinds.star,
    "moves": kinds.moves,
    "metropolis": kinds.metropolis,
    "gibbs": kinds.gibbs,
}
CHAIN_SETTINGS = ("kind", "normalize", "transpose", "directed", "time", "lazy", "restrict", "variable", "layout")
SETTINGS = (*CHAIN_SETTINGS, "name", "paths", "start", "steps", "epsilon")
"""The keys that overrides may set on a matrix that has no spec, and so no params."""


def load_spec(
    source: str | Path,
    overrides: Mapping[str, object] = {},
    *,
    text: str | None = None,
    files: MutableMapping[str, bytes] | None = None,
) -> Spec:
    """Read a spec, or a matrix file. `text` stands for the file, and `files` caches every file's bytes."""
    name = str(source)
    reader = Files(Path(name).parent, {} if files is None else files)
    data = reader.read(name, Location(name)) if text is None else text.encode(errors="surrogatepass")
    if suffix(name) in DATA or (suffix(name) not in YAML and data.strip() and b":" not in data):
        return _bare(name, overrides, lambda settings: read_entries(data, name, settings))
    return _build(from_yaml(decode(data, name), name), name, overrides, reader)


def spec_from_object(obj: Any, overrides: Mapping[str, object] = {}) -> Spec:
    """From a dict shaped like a spec, a matrix (NumPy, SciPy, pandas or nested lists) or a NetworkX graph."""
    if hasattr(obj, "is_directed"):
        settings = {"kind": "graph", "directed": obj.is_directed(), **overrides}
        return _bare("graph", settings, lambda _: from_networkx(obj, Location("graph")))
    if hasattr(obj, "to_csv"):
        return _bare("matrix", overrides, lambda settings: read_entries(obj.to_csv().encode(), "matrix", settings))
    if getattr(obj, "dtype", object) != np.dtype(object):
        return _bare("matrix", overrides, lambda _: from_array(obj, Location("matrix")))
    if isinstance(obj, list | tuple | np.ndarray):
        rows = from_python(obj, Location("matrix"))
        return _bare("matrix", overrides, lambda _: matrices.from_rows(rows, Scope({}), rows.location))
    if not isinstance(obj, Mapping):
        raise InputError(f"a {type(obj).__name__} is not a chain; pass a dict, a matrix or a NetworkX graph")
    return _build(from_python(obj, Location("spec")), "spec", overrides, Files(Path(), {}))


def _bare(source: str, overrides: Mapping[str, object], read: Callable[[dict[str, Any]], Entries]) -> Spec:
    """Data with no spec. Overrides stand for the spec's keys, and remedies are worded to match."""
    location = Location(source)
    for key in overrides:
        if key not in SETTINGS:
            raise InputError(f"a matrix has no setting {brief(key)}; {suggest(key, SETTINGS)}", location)
    chain: Any = from_python({key: value for key, value in overrides.items() if key in CHAIN_SETTINGS}, location)
    others = {key: value for key, value in overrides.items() if key not in CHAIN_SETTINGS}
    if not {"normalize", "transpose"}.isdisjoint(chain):
        chain = {"kind": "matrix", **chain}
    elif "directed" in chain:
        chain = {"kind": "graph", **chain}
    try:
        entries = read({**chain, "directed": chain.get("directed", "").lower() == "true"})
        if "kind" not in chain:
            chain["kind"] = "graph" if is_graph(entries) else "matrix"
            if chain["kind"] == "graph":
                entries = entries.noting(f"Read {source} as an undirected graph, and the chain as its random walk.")
        if chain["kind"] not in ("matrix", "graph"):
            raise InputError("data is a matrix or a graph; use `kind: matrix` or `kind: graph`", location)
        spec = _build(from_python({"chain": chain, **others}, location), source, {}, Files(Path(), {}), entries)
    except InputError as error:
        raise InputError(_as_options(error.message), error.location) from None
    return replace(spec, notes=tuple(map(_as_options, spec.notes)))


def _as_options(message: str) -> str:
    return re.sub(rf"`({'|'.join(SETTINGS)}): ([\w.]+)`", r"`--set \1=\2`", message)


def _build(
    node: Node, source: str, overrides: Mapping[str, object], files: Files, entries: Entries | None = None
) -> Spec:
    document = schema.validate(node)
    written = document.chain
    params, shown, notes = read_params(document.params, overrides, files, source)
    chain: ChainSpec
    if isinstance(written, schema.Matrix | schema.Graph):
        entries = entries or matrices.entries_of(written, params, files)
        chain, read = matrices.matrix_spec(written, entries)
        notes += read
        scope = kinds.with_state("x", params, written)
    else:
        chain, scope = FORMULA_KINDS[written.kind](written, params)
    states = StateReader(chain, params)
    if written.restrict and isinstance(states.space, Reals):
        raise InputError("restrict needs a discrete space; narrow the range instead", written.at("restrict"))
    continuous_time = matrices.is_continuous(written, entries)
    return Spec(
        source=source,
        name=str(document.name or ("standard input" if source == "-" else Path(source.removesuffix(".gz")).stem)),
        kind=written.kind,
        chain=chain,
        location=document.at("chain"),
        params=shown,
        lazy=_laziness(written.lazy, params),
        continuous_time=continuous_time,
        restrict=written.restrict,
        paths=requests.read_paths(document, states),
        start=requests.read_start(document, states, scope),
        window=requests.read_window(document, states.space, params),
        observe={str(name): scope.formula(text) for name, text in document.observe.items()},
        lengths=scope.optional(document.lengths),
        lyapunov=scope.optional(document.lyapunov),
        expect=tuple(requests.read_expectation(path, item, states) for path, item in document.expect.items()),
        notes=tuple(dict.fromkeys(notes)),
        **requests.read_lists(document, params, continuous_time),
    )


def _laziness(text: Text | None, params: Scope) -> Fraction:
    if text is None:
        return Fraction(0)
    if text.lower() in ("true", "false"):
        raise InputError("lazy is the probability of staying put; write `lazy: 0.5`, say", text.location)
    lazy = params.constant(text)
    if not isinstance(lazy.value, Fraction) or not 0 <= lazy.value < 1:
        raise lazy.refuse("lazy", "a rational number, at least 0 and below 1")
    return lazy.value
