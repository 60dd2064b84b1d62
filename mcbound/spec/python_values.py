"""What Python may pass in place of a formula: a value for each state of a matrix, or a collection of states."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.formula.expr import UNDEFINED
from mcbound.numerics.arrays import Floats
from mcbound.spec.document import Text, brief, from_python, suggest
from mcbound.spec.model import Formula, Start, Vector
from mcbound.spec.requests import listed_set
from mcbound.spec.space import StateReader

_NAMED = 4
"""A set with more states than this is described by its size."""


class Held(Text):
    """Stands in a spec's tree for a Python object that is too large, or too exact, to turn into text."""

    value: Any


def hold(value: Any, location: Location) -> Held:
    """Returns the node that holds this object."""
    held = Held.at("x", location)
    held.value = value
    return held


def read_vector(held: Held, what: str, size: int | None, rows: Mapping[str, int]) -> Vector:
    """Returns the numbers for the `size` states of a matrix. A dict or a pandas Series goes by label."""
    value = held.value
    if size is None or callable(value):
        remedy = "write it as a formula of the coordinates" + ", or give its value at each state" * (size is not None)
        raise InputError(f"{what} cannot be a {type(value).__name__} here; {remedy}", held.location)
    if hasattr(value, "items") and not _has_default_index(value, rows):
        places = _rows_of([key for key, _ in value.items()], what, size, rows, held.location)
        if len(set(places)) < len(places):
            raise InputError(f"{what} names a state twice; give each one value", held.location)
        values = np.zeros(size)
        values[places] = _numbers([item for _, item in value.items()], what, len(places), held.location)
    else:
        values = _numbers(value, what, size, held.location)
    return Vector(UNDEFINED, f"{size:,} given values", held.location, values)


def read_set(held: Held, what: str, size: int | None, states: StateReader) -> Formula:
    """Returns the set that a mask, a state or a collection of states gives. `size` is None unless it is a matrix."""
    value, location = held.value, held.location
    if callable(value) or isinstance(value, Mapping):
        raise InputError(f"{what} cannot be a {type(value).__name__}; give a formula or a list of states", location)
    is_one = not isinstance(value, Iterable) or (isinstance(value, tuple) and str(value) in states.rows)
    items = [value] if is_one else value if hasattr(value, "dtype") else list(value)
    if not len(items):
        raise InputError(f"{what} is empty; list a state", location)
    if size is None:
        return listed_set([from_python(item, location) for item in items], location, states)
    if getattr(items, "dtype", None) == np.bool_ or all(isinstance(item, bool | np.bool_) for item in items):
        return read_vector(hold(items, location), what, size, states.rows)
    places = _rows_of(items, what, size, states.rows, location)
    if len(items) == size > 2 and len(set(places)) <= 2:
        raise InputError(f"{what} looks like a mask of 0s and 1s; pass booleans, or list each state once", location)
    return Vector(UNDEFINED, _described(items), location, np.isin(np.arange(size), places).astype(float))


def read_start(held: Held, size: int, states: StateReader) -> Start:
    """Returns the start on a matrix that a label gives, or a weight for each state."""
    if isinstance(held.value, tuple) and (label := str(held.value)) in states.rows:
        return Start(states.point(Text.at(label, held.location), held.location), location=held.location)
    weight = read_vector(held, "the start", size, states.rows)
    if weight.values.min() < 0:
        raise InputError("the start has a negative weight; give a state, or a chance for each state", held.location)
    return Start(weight=weight, location=held.location)


def _has_default_index(series: Any, rows: Mapping[str, int]) -> bool:
    """Whether a pandas Series is indexed 0, 1, 2, ..., and those are not the states' labels."""
    index: Any = getattr(series, "index", None)
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1) and "0" not in rows


def _numbers(value: Any, what: str, size: int, location: Location) -> Floats:
    try:
        given = np.asarray(value)
        values = given.astype(float) if given.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or not np.isfinite(values).all():
        raise InputError(f"{what} must hold finite real numbers, one for each state", location)
    if values.size != size or max(values.shape, default=1) != size:
        shape = " x ".join(map(str, values.shape or (1,)))
        raise InputError(f"{what} has {shape} values for {size:,} states; give one for each, in row order", location)
    return values.ravel()


def _rows_of(items: Any, what: str, size: int, rows: Mapping[str, int], location: Location) -> list[int]:
    """A label stands for its row. Any other integer is a row, unless the labels are numbers too."""
    found, by_number = [], not rows or not all(map(str.isdigit, rows))
    for item in items.tolist() if hasattr(items, "tolist") else items:
        row = rows.get(str(item))
        if row is None and by_number and isinstance(item, Integral) and 0 <= int(item) < size:
            row = int(item)
        if row is None:
            remedy = suggest(str(item), rows) if rows else f"the states are the integers from 0 to {size - 1}"
            raise InputError(f"in {what}, {brief(str(item))} is no state; {remedy}", location)
        found.append(row)
    return found


def _described(items: Any) -> str:
    return ", ".join(f'"{item}"' for item in items) if len(items) <= _NAMED else f"{len(items):,} given states"
