"""Refuses `x == 0 or 10`, which reads as two states but holds at every one."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from mcbound.errors import InputError, Location
from mcbound.formula.expr import Expr
from mcbound.formula.parser import Syntax, parse
from mcbound.spec.document import Text
from mcbound.spec.scope import Scope, placed

_LOGIC = ("and", "or", "not", "compare")


def check_operands(text: Text, scope: Scope, labels: Collection[str], name: str) -> None:
    """Refuses a constant beside `and` or `or`, unless it is a param of 0 or 1, which serves as a switch.

    `labels` are the names in `scope` that stand for states, and `name` is a coordinate for the remedy.
    """
    with placed(text.location):
        for joint, operand in _operands(parse(str(text))):
            value = None
            with suppress(InputError):  # An earlier operand may guard it.
                value = scope.binder.bind(operand, scope.names)
            if not isinstance(value, Expr) or value.variables:
                continue
            if value.integer not in (0, 1) or not operand.names.difference(labels):
                example = f"{name} == 1 or {name} == 2" if joint == "or" else f"{name} != 1 and {name} != 2"
                raise InputError(
                    f"`{joint}` joins conditions, but this is a constant; write each comparison out, as in `{example}`",
                    Location(column=operand.column),
                )


def _operands(tree: Syntax) -> Iterator[tuple[str, Syntax]]:
    """The operands of `and` and `or` that are not conditions by their form, outside any loop or arithmetic."""
    for child in tree.children if tree.kind in _LOGIC else ():
        if child.kind in _LOGIC:
            yield from _operands(child)
        elif tree.kind in ("and", "or"):
            yield tree.kind, child
