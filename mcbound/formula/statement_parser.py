"""The text of one statement of a step -> its syntax.

>>> parse_statement("z[i] ~ normal(m[i], 1) T[0, ] for i in range(3)").echo(("mean", "sd"))
'z[i] ~ normal(mean = m[i], sd = 1) T[0, ] for i in range(3)'
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mcbound.errors import InputError, Location
from mcbound.formula.parser import MAX_LENGTH, Parser, Syntax

_FORMS = "write a draw as `x ~ normal(0, 1)`, or an assignment as `y = x + 1`"


@dataclass(frozen=True)
class StatementSyntax:
    """`name[indices] ~ law(arguments) T[limits]` or `name[indices] = argument`, and any loops after it."""

    text: str
    name: str
    indices: tuple[Syntax, ...]
    law: Syntax | None
    """The call, if this is a draw."""
    arguments: tuple[Syntax, ...]
    starts: tuple[int, ...]
    """Where in the text each argument of a law begins."""
    limits: tuple[Syntax | None, Syntax | None] | None
    loops: Syntax
    """Nested `for` nodes, which end in a `list` node."""

    def echo(self, parameters: Sequence[str]) -> str:
        """Return the statement with its law's parameters named."""
        text = self.text
        for start, name in reversed(list(zip(self.starts, parameters, strict=True))):
            text = f"{text[:start]}{name} = {text[start:]}"
        return " ".join(text.split())


def parse_statement(text: str) -> StatementSyntax:
    """Return a statement's syntax. Raises InputError, with a column and a remedy, if it has none."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a statement is longer than {MAX_LENGTH:,} characters; move its data to a list param")
    parser, indices = Parser(text), []
    name = parser.name("the name that this statement sets")
    while parser.accept("["):
        indices.append(parser.expression())
        parser.expect("]")
    column = parser.column
    if not (sign := parser.accept("~", "=")):
        raise InputError(f"`{name}` must be followed by ~ or =; {_FORMS}", Location(column=column))
    law, limits, starts = None, None, list[int]()
    if sign == "~":
        law, starts = _law(parser)
        limits = _limits(parser) if parser.accept("T") else None
    arguments = law.children if law else (parser.expression(),)
    loops = parser.loops(Syntax("list", column))
    if law and parser.token:
        remedy = "draw into a temporary, and put the arithmetic or the choice in the next statement"
        raise InputError(f"unexpected `{parser.token}` after the law; {remedy}", Location(column=parser.column))
    parser.expect("")
    return StatementSyntax(text, name, tuple(indices), law, arguments, tuple(starts), limits, loops)


def _law(parser: Parser) -> tuple[Syntax, list[int]]:
    column, arguments, starts = parser.column, [], []
    name = parser.name("a law, as in normal(0, 1)")
    if not parser.accept("("):
        raise InputError(f"a law must follow ~, with its parameters in brackets; {_FORMS}", Location(column=column))
    while parser.token != ")":
        starts.append(parser.column - 1)
        arguments.append(parser.expression())
        if parser.token == "=":
            raise InputError("parameters go by their order; leave out their names", Location(column=starts[-1] + 1))
        if not parser.accept(","):
            break
    parser.expect(")")
    return Syntax("call", column, tuple(arguments), name), starts


def _limits(parser: Parser) -> tuple[Syntax | None, Syntax | None]:
    parser.expect("[")
    low = None if parser.token == "," else parser.expression()
    parser.expect(",")
    high = None if parser.token == "]" else parser.expression()
    parser.expect("]")
    return low, high
