"""Moves, with their loops unrolled and their assignments made axis by axis."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value, unpacked
from mcbound.formula.expr import ONE, UNDEFINED, ZERO, Expr, call, choose, compare, const, some, var
from mcbound.spec import schema
from mcbound.spec.document import Text, brief, suggest
from mcbound.spec.model import Axis, Move
from mcbound.spec.scope import Scope, flatten, placed

MAX_TURNS = 50_000
MAX_LOOPS = 20

Turn = Value | int | Axis
"""A loop's value, or an index that stands for infinitely many. An index named -k counts k's values downward."""


def read_moves(written: list[schema.Move], scope: Scope, location: Location) -> tuple[Move, ...]:
    """Returns the moves with their finite loops unrolled, leaving out those whose probability is the constant 0."""
    if not written:
        raise InputError("there are no moves; add one, as in {to: {x: x + 1}, prob: 1/2}", location)
    coordinates = {name: value for name, value in scope.names.items() if _is_coordinate(value)}
    room = MAX_TURNS
    for move in written:
        # With a budget of its own for the loops in the ranges' formulas, which are read again below.
        room -= _turns(_loops(move), Scope(scope.names), room)
    moves = []
    for move in written:
        rate = getattr(move, move.one_of("prob", "rate") or "prob")
        for inner, over in _repeats(_loops(move), scope):
            formula = inner.formula(rate)
            # A move that never happens is not read further, so `prob` can guard an index.
            if formula.expr is not ZERO:
                moves.append(Move(_assignments(move.to, inner, coordinates), formula, over))
    return tuple(moves)


def _is_coordinate(value: Value) -> bool:
    first = value if isinstance(value, Expr) else next(iter(value), None)
    return isinstance(first, Expr) and first.op == "var"


def _loops(move: schema.Move) -> list[tuple[Text, Any]]:
    return list((move.repeat or {}).items())


def _turns(loops: list[tuple[Text, Any]], scope: Scope, most: int) -> int:
    """The turns of these loops, counted without writing out a move. More than `most` are refused."""
    if not loops:
        return 0
    (name, node), rest = loops[0], loops[1:]
    for part in (names := _names(name)):
        scope.check_new(Text.at(part, name.location), "a loop")
    if len(set(names)) < len(names):
        raise InputError("this loop uses one name twice; rename one", name.location)
    if len(rest) >= MAX_LOOPS:
        raise InputError(f"a move repeats over at most {MAX_LOOPS} names; use fewer", name.location)
    values = _loop_values(name, node, scope)
    count = len(values)
    alike = set(names).isdisjoint(re.findall(r"\w+", " ".join(_words(later) for _, later in rest)))
    for value in values[:1] if alike else values:
        if count > most:
            break
        count += _turns(rest, _turn(scope, name, value), most - count) * (len(values) if alike else 1)
    if count > most:
        raise InputError(f"the moves repeat more than {MAX_TURNS:,} times; use a smaller chain", name.location)
    return count


def _names(key: Text) -> list[str]:
    return [name.strip() for name in key.split(",")]


def _words(node: Any) -> str:
    if isinstance(node, schema.Values):
        return _words(node.values)
    return " ".join(map(_words, node)) if isinstance(node, list) else str(node)


def _repeats(
    loops: list[tuple[Text, Any]], scope: Scope, over: Axis | None = None
) -> Iterator[tuple[Scope, Axis | None]]:
    """A scope for each turn of the loops, and its infinite index. A later range may use the earlier names."""
    if not loops:
        yield scope, over
        return
    (name, node), rest = loops[0], loops[1:]
    for value in _loop_values(name, node, scope):
        if over and isinstance(value, Axis):
            raise InputError(f"only one loop of a move may be infinite; give {name} a finite range", name.location)
        yield from _repeats(rest, _turn(scope, name, value), value if isinstance(value, Axis) else over)


def _turn(scope: Scope, name: Text, value: Turn) -> Scope:
    if isinstance(value, Axis):
        # `check_new` has shown that no coordinate has this name.
        value = var(value.name) if value.name == name else -var(value.name)
    return scope.with_names(unpacked(_names(name), const(value) if isinstance(value, int) else value, name.location))


def _loop_values(name: Text, node: Any, scope: Scope) -> Sequence[Turn]:
    if isinstance(node, schema.Values) or "," in name:
        values = scope.value(node.values if isinstance(node, schema.Values) else node)
        return [values] if isinstance(values, Expr) else values
    if varying := next((end for end in scope.formulas(node) if end.expr.variables), None):
        raise InputError(
            f"the range of {name} cannot depend on {min(varying.expr.variables).lstrip('-')}; use a fixed range, "
            f"which may end at inf, and make the probability 0 past the end, as in `p if {name} <= n else 0`",
            varying.location,
        )
    (first, last), what = scope.pair(node, name.location), f"an end of {name}"
    down, up = (isinstance(end.value, float) and end.value * side > 0 for end, side in ((first, -1), (last, 1)))
    if not (down or up):
        return range(first.integer(what), last.integer(what) + 1)[: MAX_TURNS + 1]
    rising = [Axis(str(name), 0 if down else first.coordinate(what), math.inf)] if up else []
    return rising + ([Axis(f"-{name}", 1 if up else -last.coordinate(what), math.inf)] if down else [])


def _assignments(to: dict[Text, Any], scope: Scope, coordinates: dict[str, Value]) -> tuple[tuple[str, Expr], ...]:
    writes: dict[Expr, list[tuple[Expr, Expr]]] = {}
    for target, node in to.items():
        with placed(target.location):
            for axis, condition, value in _writes(target, node, scope, coordinates):
                earlier = writes.setdefault(axis, [])
                if condition is ONE and any(c is ONE and v is not value for c, v in earlier):
                    raise InputError(
                        f"this move gives {axis} two different values; where its indices meet, "
                        "make its probability 0, as in `p if j != k else 0`"
                    )
                earlier.append((condition, value))
    with placed(next(iter(to), Text()).location):
        return tuple((axis.value, _merge(axis, options)) for axis, options in writes.items())


def _writes(target: Text, node: Any, scope: Scope, coordinates: dict[str, Value]) -> list[tuple[Expr, Expr, Expr]]:
    """Each axis that an assignment may set, with the condition for it and the value."""
    name = target.partition("[")[0].strip()
    if name not in coordinates:
        raise InputError(f"{brief(name)} is not a coordinate; {suggest(name, coordinates)}")
    place, values = scope.value(target), [formula.expr for formula in scope.formulas(node)]
    axes = flatten(place, target.location)
    if len(axes) != len(values):
        raise InputError(f'{brief(target)} takes {len(axes)} values, not {len(values)}; to set one, write "s[k]"')
    if all(axis.op == "var" for axis in axes):
        return [(axis, ONE, value) for axis, value in zip(axes, values, strict=True)]
    if axes[0].op != "lookup":
        raise InputError(f'{brief(target)} cannot be assigned; name a coordinate, or an entry such as "s[k]"')
    index, *axes = axes[0].args
    in_range = call("lookup", index, *[ONE] * len(axes))
    # An index out of range makes the move undefined, as it does on the right.
    conditions = [compare("eq", index * in_range, 0), *(compare("eq", index, k) for k in range(1, len(axes)))]
    return [(axis, condition, values[0]) for axis, condition in zip(axes, conditions, strict=True)]


def _merge(axis: Expr, options: list[tuple[Expr, Expr]]) -> Expr:
    """An axis's new value. It is undefined where two assignments that disagree both reach it."""
    merged = axis
    for count, (condition, value) in enumerate(options):
        clash = some(
            choose(earlier, choose(compare("eq", other, value), 0, 1), 0)
            for earlier, other in islice(options, count)
            if other is not value
        )
        merged = choose(condition, choose(clash, UNDEFINED, value), merged)
    return merged
