"""Coordinates and their ranges, and the states that a spec names."""

import math
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value
from mcbound.formula.exact import to_float
from mcbound.formula.expr import INF, const, var
from mcbound.spec.document import Text, brief, suggest
from mcbound.spec.model import Axis, ChainSpec, Lattice, MatrixSpec, Point, RealAxis, Reals, space_of
from mcbound.spec.schema import Coordinate
from mcbound.spec.scope import Constant, Scope, evaluate

MAX_AXES = 10_000
MAX_REAL_AXES = 1000


def integer_axis(name: str, node: Any, params: Scope, location: Location) -> Axis:
    """Returns the axis whose range is written as [low, high]."""
    low, high = (end.end(f"an end of {name}") for end in params.pair(node, location))
    if low > high or low == math.inf or high == -math.inf:
        raise InputError(f"the range of {name}, [{low}, {high}], is empty; write [low, high]", location)
    return Axis(name, low, high)


def _names(name: Text, size: Text | None, params: Scope, most: int = MAX_AXES) -> tuple[list[str], Value]:
    """A coordinate's axes, and what its name means in formulas."""
    params.check_new(name, "a coordinate")
    if size is None:
        return [str(name)], var(str(name))
    count = params.constant(size).integer(f"the size of {name}", 1)
    if count > most:
        raise InputError(f"a vector has at most {most:,} entries; make {name} shorter", size.location)
    names = [f"{name}[{k}]" for k in range(count)]
    return names, tuple(map(var, names))


def _integer_coordinate(name: Text, node: Any, params: Scope) -> tuple[list[Axis], Value]:
    if not isinstance(node, Coordinate):
        return [integer_axis(str(name), node, params, name.location)], _names(name, None, params)[1]
    if node.one_of("range", "values", "permutation") == "permutation":
        node.one_of("permutation", "size")
        names, value = _names(name, node.permutation, params)
        return [Axis(axis, 0, len(names) - 1) for axis in names], value
    names, value = _names(name, node.size, params)
    if node.values is None:
        entry = integer_axis(str(name), node.range, params, node.at("range"))
        return [Axis(axis, entry.low, entry.high) for axis in names], value
    values = sorted(item.coordinate(f"a value of {name}") for item in params.constants(node.values))
    if not values or len(set(values)) < len(values):
        raise InputError(f"the values of {name} are empty or repeat; list each once", node.at("values"))
    sparse = tuple(values) if values[-1] - values[0] >= len(values) else None
    return [Axis(axis, values[0], values[-1], sparse) for axis in names], value


def read_lattice(
    written: dict[Text, Any], where: Text | None, params: Scope, location: Location
) -> tuple[Lattice, Scope]:
    """Returns the space under `integers`, and the params with its coordinates added."""
    axes: list[Axis] = []
    permutations, meanings = [], {}
    for name, node in written.items():
        added, meanings[str(name)] = _integer_coordinate(name, node, params)
        if isinstance(node, Coordinate) and node.permutation is not None:
            permutations.append(range(len(axes), len(axes) + len(added)))
        axes += added
        if len(axes) > MAX_AXES:
            raise InputError(f"a chain has at most {MAX_AXES:,} coordinates; use fewer", name.location)
    if not axes:
        raise InputError("there are no coordinates; name one, as in {x: [0, 10]}", location)
    scope = params.with_names(meanings)
    return Lattice(tuple(axes), tuple(permutations), scope.optional(where)), scope


def read_reals(written: dict[Text, Any], where: Text | None, params: Scope, location: Location) -> tuple[Reals, Scope]:
    """Returns the space under `reals`, and the params with its coordinates added."""
    axes: list[RealAxis] = []
    meanings = {}
    for name, node in written.items():
        is_vector = isinstance(node, Coordinate)
        if is_vector and node.one_of("range", "values", "permutation") != "range":
            raise InputError("a real coordinate takes a `range`; put this one under `integers`", node.at())
        names, meanings[str(name)] = _names(name, node.size if is_vector else None, params, MAX_REAL_AXES)
        low, high = params.pair(node.range if is_vector else node, name.location)
        if not float(low) < float(high):
            raise InputError(f"the range of {name} is empty; write [low, high] with low < high", name.location)
        ends = [None if isinstance(end.value, float) else end.expr for end in (low, high)]
        axes += [RealAxis(axis, ends[0], ends[1]) for axis in names]
        if len(axes) > MAX_REAL_AXES:
            raise InputError(f"a chain has at most {MAX_REAL_AXES:,} real coordinates; use fewer", name.location)
    if not axes:
        raise InputError("there are no coordinates; name one, as in {x: [-inf, inf]}", location)
    scope = params.with_names(meanings)
    return Reals(tuple(axes), scope.optional(where)), scope


class StateReader:
    """Reads a state as a user writes it: a label, a number, or a list of coordinates, nested or flat."""

    def __init__(self, chain: ChainSpec, params: Scope) -> None:
        labels = chain.labels if isinstance(chain, MatrixSpec) else None
        self.rows = {label: row for row, label in enumerate(labels or ())}
        self.space = space_of(chain)
        self.params = params

    def point(self, node: Any, location: Location) -> Point:
        """Returns the state written at this node, and refuses one outside the axes' ranges."""
        if self.rows and isinstance(node, Text) and (row := self._labelled(node)) is not None:
            return (const(row),)
        values = self.params.constants(node)
        axes = self.space.axes
        if len(values) != len(axes):
            names = ", ".join(axis.name for axis in axes[:6]) + (", ..." if len(axes) > 6 else "")
            raise InputError(f"a state has {len(axes)} values, not {len(values)}; write [{names}]", location)
        if isinstance(self.space, Reals):
            for axis, value in zip(self.space.axes, values, strict=True):
                _check_real(axis, value)
            return tuple(value.expr for value in values)
        point = [_on_axis(axis, value) for axis, value in zip(self.space.axes, values, strict=True)]
        for run in self.space.permutations:
            if len({point[k] for k in run}) < len(run):
                raise InputError(f"this is no permutation; list each of 0 to {len(run) - 1} once", location)
        return tuple(map(const, point))

    def _labelled(self, text: Text) -> int | None:
        """A label, or a formula whose value is one. Other numbers are rows, unless labels are numbers too."""
        if text in self.rows:
            return self.rows[text]
        try:
            label = str(self.params.constant(text).coordinate("a row"))
        except InputError:
            label = None
        if label in self.rows or (label is not None and not all(map(str.isdigit, self.rows))):
            return self.rows.get(label)
        raise InputError(f"no state is labelled {brief(text)}; {suggest(text, self.rows)}", text.location)


def _outside(name: str, value: Constant, allowed: str) -> InputError:
    message = f"{name} = {float(value):.15g} is outside the space; choose a state with {name} in {allowed}"
    return InputError(message, value.location)


def _on_axis(axis: Axis, value: Constant) -> int:
    number = value.coordinate(axis.name)
    if axis.values is not None and number not in axis.values:
        raise _outside(axis.name, value, "{" + ", ".join(map(str, axis.values[:20])) + "}")
    if not axis.low <= number <= axis.high:
        raise _outside(axis.name, value, f"[{axis.low}, {axis.high}]")
    return number


def float_range(axis: RealAxis) -> tuple[float, float]:
    """Returns the two ends of a real axis as floats, which may be infinite."""
    return to_float(axis.low or -INF), to_float(axis.high or INF)


def _check_real(axis: RealAxis, value: Constant) -> None:
    if axis.whole:
        _on_axis(axis.whole, value)
    low, high = float_range(axis)
    margins = [value.expr - axis.low if axis.low else None, axis.high - value.expr if axis.high else None]
    if math.isinf(float(value)) or any(evaluate(m, value.location) < 0 for m in margins if m):
        raise _outside(axis.name, value, f"[{low:.15g}, {high:.15g}]")
