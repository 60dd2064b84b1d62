"""A YAML file, a matrix file or a Python object -> a Spec."""

import gc
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec import additions, kinds, matrices, requests, schema
from mcbound.spec.additions import NAMED, add_named, is_named, set_start
from mcbound.spec.data.entries import Entries
from mcbound.spec.data.files import Files, suffix
from mcbound.spec.data.formats import DATA, format_of, read_entries
from mcbound.spec.data.nodes import from_networkx
from mcbound.spec.data.settings import FILE_SETTINGS, Options
from mcbound.spec.data.weights import is_graph
from mcbound.spec.document import MAX_BYTES, Node, Text, brief, decode, from_python, from_yaml, suggest
from mcbound.spec.model import ChainSpec, MatrixSpec, Reals, Spec
from mcbound.spec.params import read_params
from mcbound.spec.python_values import hold
from mcbound.spec.scope import Scope
from mcbound.spec.space import StateReader
from mcbound.spec.step_reader import draws

YAML = {".yaml", ".yml"}
SPEC_KEYS = "|".join(["kind", *schema.Document.model_fields])
SPEC_LINE = re.compile(rf"""^[ \t]*(?:["']?(?:{SPEC_KEYS})["']? *:\s|\w+:[ \t]*(?:\r?$|[{{\[]))""".encode(), re.M)
"""A line that a spec has and a table does not: one of a spec's keys, or a key that opens a mapping or a list."""
FORMULA_KINDS: dict[str, Any] = {
    "birth-death": kinds.birth_death,
    "star": kinds.star,
    "moves": kinds.moves,
    "metropolis": kinds.metropolis,
    "gibbs": kinds.gibbs,
    "draws": draws,
}
CHAIN_SETTINGS = ("kind", "normalize", "transpose", "directed", "time", "lazy", "restrict", "teleport", *FILE_SETTINGS)
SETTINGS = (*CHAIN_SETTINGS, "name", "paths", "start", "steps", "epsilon")
"""The keys that overrides may set on a matrix that has no spec, and so no params."""


def load_spec(
    source: str | Path,
    overrides: Mapping[str, object] = {},
    *,
    text: str | None = None,
    files: MutableMapping[str, bytes] | None = None,
    start: object = None,
) -> Spec:
    """Returns the Spec in a YAML or matrix file. `text` stands for the file, and `files` caches each file's bytes.

    `overrides` sets params, and named entries such as `observe.cost`. `start` replaces the spec's own.
    """
    name = str(source)
    reader = Files(Path(name).parent, {} if files is None else files)
    data = reader.read(name, Location(name)) if text is None else text.encode(errors="surrogatepass")
    if _is_data(data, name):
        return _bare(name, overrides, start, lambda options: read_entries(data, name, options))
    return _build(from_yaml(decode(data, name), name), name, overrides, start, reader)


def _is_data(data: bytes, name: str) -> bool:
    """Where the name does not tell, as on standard input, a spec is known by its keys."""
    if suffix(name) in YAML or format_of(data, name) in DATA:
        return suffix(name) not in YAML
    text = data[:MAX_BYTES].removeprefix(b"\xef\xbb\xbf")
    start = re.sub(rb"\A(?:\s*(?:#[^\n]*|---))*+\s*", b"", text)
    if start.startswith(b"{"):
        return bool(re.match(rb'\{\s*"', start)) and not re.search(rb'"(?:chain|kind)"', text)
    return bool(text.strip()) and not SPEC_LINE.search(text)


def spec_from_object(obj: Any, overrides: Mapping[str, object] = {}, start: object = None) -> Spec:
    """Returns the Spec for a dict, a matrix (NumPy, SciPy, pandas or nested lists) or a NetworkX graph."""
    if hasattr(obj, "is_directed"):
        settings = {"kind": "graph", "directed": obj.is_directed(), **overrides}
        return _bare("graph", settings, start, lambda options: from_networkx(obj, options, Location("graph")))
    if _is_array(obj) or isinstance(obj, list | tuple | np.ndarray):
        return _bare("matrix", overrides, start, lambda options: matrices.from_object(obj, options, Location("matrix")))
    if not isinstance(obj, Mapping):
        raise InputError(f"a {type(obj).__name__} is not a chain; pass a dict, a matrix or a NetworkX graph")
    location, written = Location("spec"), dict(obj)
    if isinstance(chain := obj.get("chain"), Mapping) and _is_array(chain.get("rows")):
        written["chain"] = {**chain, "rows": hold(chain["rows"], location)}
    own = {key: written.pop(key) for key in NAMED if isinstance(obj.get(key), Mapping)}
    start = written.pop("start", None) if start is None else start
    node = from_python(written, location)
    add_named(node, _dotted(own))
    return _build(node, "spec", overrides, start, Files(Path(), {}))


def _is_array(obj: Any) -> bool:
    """Whether this is a pandas frame, or a NumPy or SciPy array of anything but formulas."""
    return hasattr(obj, "to_csv") or np.dtype(getattr(obj, "dtype", object)).kind not in "OU"


def _dotted(settings: Mapping[str, Any]) -> dict[str, object]:
    """The settings, with `observe: {cost: ...}` and the like as `observe.cost`."""
    found: dict[str, object] = {}
    for key, value in settings.items():
        is_nested = key in NAMED and isinstance(value, Mapping)
        found |= {f"{key}.{name}": item for name, item in value.items()} if is_nested else {key: value}
    return found


def _bare(source: str, overrides: Mapping[str, object], start: object, read: Callable[[Options], Entries]) -> Spec:
    """Data with no spec. Overrides stand for the spec's keys, and remedies are worded to match."""
    location = Location(source)
    overrides = _dotted(overrides)
    named = {key: overrides.pop(key) for key in list(overrides) if is_named(key)}
    start = overrides.pop("start", None) if start is None else start
    for key in overrides:
        if key in NAMED:
            raise InputError(f"each entry of {key} needs a name; write `--set {key}.NAME=VALUE`", location)
        if key not in SETTINGS:
            raise InputError(f"a matrix has no setting {brief(key)}; {suggest(key, SETTINGS)}", location)
    if overrides.get("weight", "") is None:
        overrides = {**overrides, "weight": "none"}  # As NetworkX takes it.
    chain: Any = from_python({key: value for key, value in overrides.items() if key in CHAIN_SETTINGS}, location)
    others = {key: value for key, value in overrides.items() if key not in CHAIN_SETTINGS}
    if not {"normalize", "transpose"}.isdisjoint(chain):
        chain = {"kind": "matrix", **chain}
    elif "directed" in chain:
        chain = {"kind": "graph", **chain}
    try:
        if chain.get("kind", "matrix") not in ("matrix", "graph"):
            raise InputError("data is a matrix or a graph; use `kind: matrix` or `kind: graph`", location)
        checked = schema.validate(from_python({"chain": {"kind": "matrix", **chain}}, location)).chain
        entries = read(replace(Options.of(checked), kind=chain.get("kind")))
        if "kind" not in chain:
            chain["kind"] = "graph" if is_graph(entries) else "matrix"
            if chain["kind"] == "graph":
                entries = entries.noting(f"Read {source} as an undirected graph, and the chain as its random walk.")
        spec = _build(
            from_python({"chain": chain, **others}, location), source, named, start, Files(Path(), {}), entries
        )
    except InputError as error:
        raise InputError(_as_options(error.message), error.location) from None
    return replace(spec, notes=tuple(map(_as_options, spec.notes)))


def _as_options(message: str) -> str:
    setting = re.compile(rf"`({'|'.join(SETTINGS)}): ([^`]+)`")
    return setting.sub(lambda found: f"`--set {shlex.quote(f'{found[1]}={found[2]}')}`", message)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Expressions form no cycles, and searching a million new ones for them would double the time to read a spec."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_uncollected()
def _build(
    node: Node,
    source: str,
    overrides: Mapping[str, object],
    start: object,
    files: Files,
    entries: Entries | None = None,
) -> Spec:
    add_named(node, {key: value for key, value in overrides.items() if is_named(key)})
    set_start(node, start)
    overrides = {key: value for key, value in overrides.items() if not is_named(key)}
    document = schema.validate(node)
    written = document.chain
    params, shown, notes = read_params(document.params, overrides, files, source)
    chain: ChainSpec
    if isinstance(written, schema.Matrix | schema.Graph):
        entries = entries or matrices.entries_of(written, params, files)
        chain, read = matrices.matrix_spec(written, entries, params)
        notes += read
        scope = kinds.with_state("x", params, written)
    else:
        chain, scope = FORMULA_KINDS[written.kind](written, params)
    states = StateReader(chain, params)
    if written.restrict and isinstance(states.space, Reals):
        raise InputError("restrict needs a discrete space; narrow the range instead", written.at("restrict"))
    continuous_time = matrices.is_continuous(written, entries)
    size = chain.weights.shape[0] if isinstance(chain, MatrixSpec) else None
    start_at = additions.start_of(document, size, states, scope)
    if written.kind == "draws" and not (start_at and start_at.point):
        names = ", ".join([axis.name for axis in states.space.axes[:4]] + ["..."] * (len(states.space.axes) > 4))
        place = document.at("start" if start_at else "chain")
        raise InputError(f"`kind: draws` needs a state to start from; give `start: [{names}]`, with numbers", place)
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
        start=start_at,
        window=requests.read_window(document, states.space, params),
        observe=additions.observables_of(document, size, states, scope),
        precision=requests.read_precision(document, params),
        reach=additions.sets_of(document, size, states, scope),
        seed=0 if document.seed is None else params.constant(document.seed).integer("the seed", 0, 2**63 - 1),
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
