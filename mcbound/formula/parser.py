"""Formula text -> a syntax tree. The grammar is all there is: a formula cannot reach Python."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NoReturn

from mcbound.errors import InputError, Location
from mcbound.formula.hints import split_number, syntax_hint

MAX_LENGTH = 100_000
MAX_NESTING = 40
MAX_LITERAL = 4000
"""Digits in a number, and the size of its exponent."""

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)|(?P<symbol>\*\*|[<>=!]=|&&|\|\||//|\S))"
)
_KEYWORDS = frozenset(["if", "else", "and", "or", "not", "for", "in"])
_RELATIONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True)
class Syntax:
    """A node of a syntax tree, with the column at which its text starts."""

    kind: str
    """number, name, list, index, call, for, if, and, or, not, compare, sum, product, negate or power."""
    column: int
    children: tuple["Syntax", ...] = ()
    value: Any = None
    """A number's Fraction, a name, a loop's names, or the operators between the children."""

    @cached_property
    def has_loop(self) -> bool:
        """Whether there is a `for` in it."""
        return self.kind == "for" or any(child.has_loop for child in self.children)

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that it uses."""
        return frozenset([self.value] * (self.kind == "name")).union(*(child.names for child in self.children))

    @cached_property
    def form(self) -> str:
        """Text that two trees share only if they differ in nothing but their columns."""
        value = "{:x}/{:x}".format(*self.value.as_integer_ratio()) if self.kind == "number" else self.value
        return f"{self.kind} {value}({','.join(child.form for child in self.children)})"

    @cached_property
    def loop_names(self) -> frozenset[str]:
        """The names that the lists and conditions of its loops use."""
        own = [child.names for child in self.children[:2] if self.kind == "for"]
        return frozenset[str]().union(*own, *(child.loop_names for child in self.children if child.has_loop))


@lru_cache(maxsize=4096)
def parse(text: str) -> Syntax:
    """Return a formula's syntax tree. Raises InputError, with a column and a remedy, if it has none."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a formula is longer than {MAX_LENGTH:,} characters; move its data to a list param")
    parser = Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


class Parser:
    """Reads tokens by recursive descent."""

    def __init__(self, text: str) -> None:
        self.tokens = [
            (kind, match[kind], match.start(kind) + 1)
            for match in _TOKEN.finditer(text.rstrip())
            if (kind := match.lastgroup)
        ]
        self.tokens.append(("end", "", len(text) + 1))
        self.text = text
        self.position = 0
        self.depth = 0

    @property
    def token(self) -> str:
        return self.tokens[self.position][1]

    @property
    def column(self) -> int:
        return self.tokens[self.position][2]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1][1]

    def accept(self, *tokens: str) -> str | None:
        return self.take() if self.token in tokens else None

    def expect(self, token: str) -> None:
        if self.accept(token) is None:
            operand = self.tokens[self.position][0] in ("name", "number") and self.token not in _KEYWORDS
            wanted = f"`{token}`" if token else "an operator"
            self.fail(f"{wanted}; products need a *" if operand or self.token == "(" else wanted)

    def fail(self, wanted: str) -> NoReturn:
        found = f"unexpected `{self.token}` in the formula" if self.token else "the formula ends too soon"
        remedy = syntax_hint(self.text, self.column - 1, self.token) or f"expected {wanted}"
        raise InputError(f"{found}: {remedy}", Location(column=self.column))

    def nest(self, by: int) -> None:
        self.depth += by
        if self.depth > MAX_NESTING:
            message = f"a formula nests more than {MAX_NESTING} deep; move parts of it to params"
            raise InputError(message, Location(column=self.column))

    def expression(self) -> Syntax:
        self.nest(1)
        tree = self.run("or", ("or",))
        if self.accept("if"):
            condition = self.run("or", ("or",))
            self.expect("else")
            tree = Syntax("if", tree.column, (condition, tree, self.expression()))
        self.nest(-1)
        return tree

    def run(self, kind: str, operators: tuple[str, ...]) -> Syntax:
        """Operands joined by operators of one precedence, kept flat so that long sums do not nest."""
        children, between = [self.operand(kind)], []
        while found := self.accept(*operators):
            between.append(found)
            children.append(self.operand(kind))
        return Syntax(kind, children[0].column, tuple(children), tuple(between)) if between else children[0]

    def operand(self, kind: str) -> Syntax:
        column = self.column
        if kind == "or":
            return self.run("and", ("and",))
        if kind == "compare":
            return self.run("sum", ("+", "-"))
        if kind == "sum":
            return self.run("product", ("*", "/", "%"))
        if prefix := self.accept(*(["not"] if kind == "and" else ["-", "+"])):
            tree = self.nested(kind)
            return tree if prefix == "+" else Syntax("not" if kind == "and" else "negate", column, (tree,))
        if kind == "and":
            return self.run("compare", _RELATIONS)
        tree = self.atom()
        while self.accept("["):
            tree = Syntax("index", column, (tree, self.expression()))
            self.expect("]")
            if tree.children[0].kind == "index" and _index_depth(tree) > MAX_NESTING:
                self.nest(MAX_NESTING)
        return Syntax("power", column, (tree, self.nested(kind))) if self.accept("^", "**") else tree

    def nested(self, kind: str) -> Syntax:
        self.nest(1)
        tree = self.operand(kind)
        self.nest(-1)
        return tree

    def atom(self) -> Syntax:
        kind, _, column = self.tokens[self.position]
        if kind == "number":
            return Syntax("number", column, value=_number(self.take(), column))
        if self.accept("("):
            tree = self.expression()
            self.expect(")")
            return tree
        if self.accept("["):
            items = self.items("]")
            return items[0] if items and items[0].kind == "for" else Syntax("list", column, items)
        name = self.name("a number, a name or `(`")
        return Syntax("call", column, self.items(")"), name) if self.accept("(") else Syntax("name", column, (), name)

    def name(self, wanted: str) -> str:
        if self.tokens[self.position][0] != "name" or self.token in _KEYWORDS:
            self.fail(wanted)
        return self.take()

    def items(self, close: str) -> tuple[Syntax, ...]:
        found, written = [], list[str]()
        while self.token != close:
            start = self.column - 1
            found.append(self.expression())
            written.append(self.text[start : self.column - 1].rstrip())
            if len(found) == 1 and self.token == "for":
                found = [self.loops(found[0])]
                break
            if not self.accept(","):
                break
        self.expect(close)
        tight = [a.column + len(text) + 1 == b.column for a, b, text in zip(found, found[1:], written, strict=False)]
        if split := split_number(written, tight):
            raise InputError(split[1], Location(column=found[split[0]].column))
        return tuple(found)

    def loops(self, body: Syntax) -> Syntax:
        """`for NAMES in LIST [if CONDITION]`, any number of times. Children: list, condition, body."""
        column = self.column
        if not self.accept("for"):
            return Syntax("list", body.column, (body,))
        self.nest(1)
        bracket = self.accept("(")
        names = [self.name("a name after `for`")]
        while self.accept(","):
            names.append(self.name("a name after the comma"))
        if len(set(names)) < len(names):
            raise InputError("this loop uses one name twice; rename one", Location(column=column))
        if bracket:
            self.expect(")")
        self.expect("in")
        items = self.run("or", ("or",))
        condition = self.run("or", ("or",)) if self.accept("if") else Syntax("number", column, value=Fraction(1))
        tree = Syntax("for", column, (items, condition, self.loops(body)), tuple(names))
        self.nest(-1)
        return tree


def _index_depth(tree: Syntax) -> int:
    return 1 + _index_depth(tree.children[0]) if tree.kind == "index" else 0


def _number(text: str, column: int) -> Fraction:
    exponent = text.lower().partition("e")[2]
    if len(text) > MAX_LITERAL or abs(int(exponent or 0)) > MAX_LITERAL:
        message = f"a number is too large: digits and exponent stop at {MAX_LITERAL}; write it as a power"
        raise InputError(message, Location(column=column))
    return Fraction(text)
