"""Observables, sets and a start from `--set` or from Python: adding them to a spec's tree, and reading them."""

from collections.abc import Mapping, Sized
from numbers import Number

from mcbound.spec import python_values, requests, schema
from mcbound.spec.document import Fields, Node, Text, from_python
from mcbound.spec.model import Formula, Reals, Start
from mcbound.spec.python_values import Held, hold, read_set, read_vector
from mcbound.spec.scope import Scope
from mcbound.spec.space import StateReader

NAMED = ("observe", "reach", "precision")
"""The keys whose entries may be set one by one, as in `observe.cost`."""


def is_named(key: object) -> bool:
    """Returns whether a setting is an entry of one of those keys."""
    section, _, name = str(key).partition(".")
    return section in NAMED and bool(name)


def add_named(spec: Node, settings: Mapping[str, object]) -> None:
    """Adds entries to a spec, in place of any with the same names. A spec of the wrong shape is left to be refused."""
    if not isinstance(spec, Fields):
        return
    for key, value in settings.items():
        section, name = (Text.at(part, spec.location) for part in key.split(".", 1))
        entries = spec.setdefault(section, from_python({}, spec.location))
        if isinstance(entries, Fields) and value is not None:
            is_text = (
                isinstance(value, str) or section == "precision" or (section == "observe" and isinstance(value, Number))
            )
            entries[name] = from_python(value, spec.location) if is_text else hold(value, spec.location)


def set_start(spec: Node, start: object) -> None:
    """Replaces a spec's start, if another is given. On a matrix, several values are a weight for each state."""
    if start is None or not isinstance(spec, Fields):
        return
    chain, key = spec.get(Text("chain")), Text.at("start", spec.location)
    on_rows = isinstance(chain, Fields) and chain.get(Text("kind")) in ("matrix", "graph")
    is_weight = isinstance(start, Mapping) and list(start) == ["weight"]
    values = start["weight"] if isinstance(start, Mapping) and is_weight else start
    is_vector = isinstance(values, Sized) and not isinstance(values, str) and getattr(values, "ndim", 1) > 0
    if on_rows and is_vector and isinstance(values, Sized) and (len(values) > 1 or isinstance(values, Mapping)):
        spec[key] = hold(values, spec.location)
    else:
        spec[key] = from_python(start, spec.location)


def start_of(document: schema.Document, size: int | None, states: StateReader, scope: Scope) -> Start | None:
    """Returns the start. `size` counts the states of a matrix or a graph, and is None for any other chain."""
    if isinstance(document.start, Held) and size:
        return python_values.read_start(document.start, size, states)
    return requests.read_start(document, states, scope)


def observables_of(
    document: schema.Document, size: int | None, states: StateReader, scope: Scope
) -> dict[str, Formula]:
    """Returns the observables, by name."""
    return {
        str(name): read_vector(text, f"the observable {name}", size, states.rows)
        if isinstance(text, Held)
        else requests.read_observable(text, states, scope)
        for name, text in document.observe.items()
    }


def sets_of(document: schema.Document, size: int | None, states: StateReader, scope: Scope) -> dict[str, Formula]:
    """Returns the sets of `reach`, by name."""
    held = {name: text for name, text in document.reach.items() if isinstance(text, Held)}
    written = {
        name: text for name, text in document.reach.items() if name not in held or isinstance(states.space, Reals)
    }
    found = requests.read_reach(document.model_copy(update={"reach": written}), states, scope)
    found |= {str(name): read_set(text, f"the set {name}", size, states) for name, text in held.items()}
    return {str(name): found[name] for name in document.reach}
