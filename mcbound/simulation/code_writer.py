"""Source code for shapes, with their gradients by reverse accumulation.

The code holds only the words of this file, numbered names and offsets. Nothing of a spec's text can reach it.
In it, x is the work array and T the table.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from mcbound.simulation.term_shapes import CONSTANT, VARIABLE, Shape

_DENSITY = "0.3989422804014327 * math.exp(-0.5 * {0} * {0}"
_RULES: dict[str, tuple[str, ...]] = {
    "scale": ("{0} * {1}", "", "{0}"),
    "div": ("{0} / {1}", "1.0 / {1}", "-{v} / {1}"),
    "pow": ("{0} ** {1}", "{1} * {0} ** ({1} - 1.0)", "times({v}, math.log({0}))"),
    "pow 2": ("{0} * {0}", "2.0 * {0}"),
    "pow 3": ("{0} * {0} * {0}", "3.0 * {0} * {0}"),
    "pow 4": ("({0} * {0}) * ({0} * {0})", "4.0 * {0} * {0} * {0}"),
    "pow -1": ("1.0 / {0}", "-{v} * {v}"),
    "pow 1/2": ("math.sqrt({0})", "0.5 / {v}"),
    "exp": ("math.exp({0})", "{v}"),
    "log": ("math.log({0})", "1.0 / {0}"),
    "ln": ("math.log({0})", "1.0 / {0}"),
    "log1p": ("math.log1p({0})", "1.0 / (1.0 + {0})"),
    "logaddexp": ("logaddexp({0}, {1})", "math.exp({0} - {v})", "math.exp({1} - {v})"),
    "abs": ("abs({0})", "math.copysign(1.0, {0})"),
    "floor": ("np.floor({0})", ""),
    "mod": ("np.mod({0}, {1})", "1.0", "-np.floor({0} / {1})"),
    "sin": ("math.sin({0})", "math.cos({0})"),
    "cos": ("math.cos({0})", "-math.sin({0})"),
    "tanh": ("math.tanh({0})", "1.0 - {v} * {v}"),
    "gamma": ("math.gamma({0})", "{v} * digamma({0})"),
    "lgamma": ("math.lgamma({0}) if {0} > 0 else math.nan", "digamma({0})"),
    "erf": ("math.erf({0})", "1.1283791670955126 * math.exp(-{0} * {0})"),
    "Phi": ("0.5 * math.erfc(-0.7071067811865476 * {0})", _DENSITY + ")"),
    "log_Phi": ("log_phi({0})", _DENSITY + " - {v})"),
    "lt": ("truth({0} < {1}, {0}, {1})", "", ""),
    "le": ("truth({0} <= {1}, {0}, {1})", "", ""),
    "eq": ("truth({0} == {1}, {0}, {1})", "", ""),
    "given": ("{1} if {0} == {0} else math.nan", "", "1.0"),
}
"""Each operation's value v, and then its slope in each argument."""

_REDUCTIONS = {
    "add": ("0.0", "{0} + {1}"),
    "mul": ("1.0", "times({0}, {1})"),
    "min": ("math.inf", "least({0}, {1})"),
    "max": ("-math.inf", "-least(-{0}, -{1})"),
    "all": ("1.0", "0.0 if {0} == 0.0 or {1} == 0.0 else {0} * {1}"),
}
_LONGEST_FOLD = 1e7

Back: TypeAlias = Callable[[str], None]
"""Writes the code that adds a weight times a value's gradient to the slots from x[g] on."""


class NoGradient(Exception):
    """A shape has an operation with no rule for its slope."""


def _flat(weight: str) -> None:
    """A constant adds nothing to a gradient."""


def _no_rule(weight: str) -> None:
    raise NoGradient


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.depth = self.count = 0

    def say(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    def let(self, text: str) -> str:
        self.count += 1
        self.say(f"v{self.count} = {text}")
        return f"v{self.count}"

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.say(head + ":")
        self.depth += 1
        length = len(self.lines)
        yield
        if len(self.lines) == length:
            self.say("pass")
        self.depth -= 1

    @contextmanager
    def records(self, shape: Shape, base: str, at: int) -> Iterator[str]:
        """A loop over records of one shape."""
        p, stop = self.let(f"int(T[{base} + {at}])"), self.let(f"int(T[{base} + {at + 1}])")
        with self.block(f"while {p} < {stop}"):
            yield p
            self.say(f"{p} += {shape[1]}")

    def value(self, shape: Shape, base: str, at: int) -> tuple[str, Back]:
        """Write the code for the record at T[base + at], and return its value's name."""
        op, parts = shape[0], []
        if shape == CONSTANT:
            return self.let(f"T[{base} + {at}]"), _flat
        if shape == VARIABLE:
            slot = f"int(T[{base} + {at}])"
            return self.let(f"x[{slot}]"), lambda weight: self.say(f"x[g + {slot}] += {weight}")
        for part in shape[2:]:
            parts.append((part, base, at))
            at += part[1]
        if op in _RULES:
            return self.plain(_RULES[op], parts)
        if op in _REDUCTIONS:
            return self.reduction(op, parts)
        if op in ("if", "meet", "lookup"):
            return {"if": self.branch, "meet": self.first_defined, "lookup": self.lookup}[op](parts)
        if op == "entry":
            mark, n = self.system([(part, base, parts[0][2] + k) for k, part in enumerate(parts[0][0][2:])])
            return self.let(f"x[{mark} + 2 + {n} * {n} + int({self.value(*parts[1])[0]})]"), _no_rule
        if op == "system":
            return self.let(f"x[{self.system(parts)[0]} + 1]"), _no_rule
        return self.fold({"fold add": "add", "fold mul": "mul"}[op], parts), _no_rule

    def plain(self, rule: tuple[str, ...], parts: "_Parts") -> tuple[str, Back]:
        names, backs = zip(*(self.value(*part) for part in parts), strict=True)
        v = self.let(rule[0].format(*names))

        def back(weight: str) -> None:
            for slope, onward in zip(rule[1:], backs, strict=True):
                if slope and onward is not _flat:
                    onward(self.let(f"times({weight}, {slope.format(*names, v=v)})"))

        return v, back

    def each(self, parts: "_Parts") -> Iterator[tuple[str, Back]]:
        """Yield each part's value. For a loop, what the caller writes goes inside it."""
        for shape, base, at in parts:
            if shape[0] == "loop":
                with self.records(shape[2], base, at) as p:
                    yield self.value(shape[2], p, 0)
            else:
                yield self.value(shape, base, at)

    def reduction(self, op: str, parts: "_Parts") -> tuple[str, Back]:
        neutral, step = _REDUCTIONS[op]
        v = self.let(neutral)
        for name, _ in self.each(parts):
            self.say(f"{v} = {step.format(v, name)}")

        def back(weight: str) -> None:
            if op == "mul":  # the product of the other factors, even if this one is 0
                rest, zeros = self.let("1.0"), self.let("0")
                for name, _ in self.each(parts):
                    self.say(f"{rest}, {zeros} = ({rest}, {zeros} + 1) if {name} == 0 else ({rest} * {name}, {zeros})")
            left = self.let(weight)
            for name, onward in self.each(parts):
                if op == "add":
                    onward(weight)
                elif op == "mul":
                    others = f"{rest} / {name} if {zeros} == 0 else {rest} if {zeros} == 1 and {name} == 0 else 0.0"
                    onward(self.let(f"times({weight}, {others})"))
                else:
                    with self.block(f"if {name} == {v}"):
                        onward(left)
                        self.say(f"{left} = 0.0")

        return v, _flat if op == "all" else back

    def choice(self, cases: Sequence[tuple[str, "_Part"]]) -> tuple[str, Back]:
        """The value of the part whose test holds, or NaN if none does."""
        v = self.let("math.nan")
        for test, part in cases:
            with self.block(f"if {test}"):
                self.say(f"{v} = {self.value(*part)[0]}")

        def back(weight: str) -> None:
            for test, part in cases:
                with self.block(f"if {test}"):
                    self.value(*part)[1](weight)

        return v, back

    def branch(self, parts: "_Parts") -> tuple[str, Back]:
        test = self.value(*parts[0])[0]
        return self.choice([(f"{test} == 1.0", parts[1]), (f"{test} == 0.0", parts[2])])

    def first_defined(self, parts: "_Parts") -> tuple[str, Back]:
        first, onward = self.value(*parts[0])
        if len(parts) == 1:
            return first, onward
        v = self.let(first)
        with self.block(f"if {first} != {first}"):
            self.say(f"{v} = {self.first_defined(parts[1:])[0]}")

        def back(weight: str) -> None:
            with self.block(f"if {first} == {first}"):
                onward(weight)
            with self.block("else"):
                self.first_defined(parts[1:])[1](weight)

        return v, back

    def item(self, items: "_Part", index: str) -> tuple[str, Back]:
        shape, base, at = items
        inside = self.let(f"0 <= {index} < T[{base} + {at + 1}] and {index} == np.floor({index})")
        line = self.let(f"int(T[{base} + {at}]) + (2 * int({index}) if {inside} else 0)")
        p = self.let(f"int(T[{line} + 1])")
        return self.choice([(f"{inside} and T[{line}] == {k}", (part, p, 0)) for k, part in enumerate(shape[2:])])

    def lookup(self, parts: "_Parts") -> tuple[str, Back]:
        return self.item(parts[1], self.value(*parts[0])[0])

    def system(self, parts: "_Parts") -> tuple[str, str]:
        """Solve a linear system, unless it was the last to be solved. Return the names of its mark and its size."""
        mark, n = (self.let(f"int({self.value(*part)[0]})") for part in parts[:2])
        which, k = self.let(f"T[{parts[2][1]} + {parts[2][2]}]"), self.let("0")
        with self.block(f"if x[{mark}] != {which}"):
            with self.block(f"while {k} < {n} * {n} + {n}"):
                self.say(f"x[{mark} + 2 + {k}] = {self.item(parts[2], self.let(f'float({k})'))[0]}")
                self.say(f"{k} += 1")
            self.say(f"x[{mark}], x[{mark} + 1] = {which}, eliminate(x, {mark} + 2, {n})")
        return mark, n

    def fold(self, op: str, parts: "_Parts") -> str:
        slot, start, stop = (self.value(*part)[0] for part in parts[:3])
        neutral, step = _REDUCTIONS[op]
        v = self.let(f"{neutral} if {stop} - {start} <= {_LONGEST_FOLD} and {start} < 2.0**52 else math.nan")
        k = self.let(f"np.ceil({start})")
        with self.block(f"while {k} < {stop} and {v} == {v}"):
            self.say(f"x[int({slot})] = {k}")
            self.forget()
            self.say(f"{v} = {step.format(v, self.value(*parts[3])[0])}")
            self.say(f"{k} += 1.0")
        return v

    def forget(self) -> None:
        """Mark every linear system as unsolved. The table's first two numbers say where the marks are listed."""
        with self.records(CONSTANT, "0", 0) as p:
            self.say(f"x[int(T[{p}])] = -1.0")


_Part: TypeAlias = tuple[Shape, str, int]
_Parts: TypeAlias = list[_Part]


def write_source(shapes: Sequence[Shape], gradient: bool = False) -> str:
    """Return a function of an entry, which sums loops over records of these shapes.

    An entry is a count of loops, the first slot of the gradient, and for each loop its shape's number, start and stop.
    """
    writer = _Writer()
    with writer.block("def formula(x, T, p)"):
        writer.say("total, g, end, one = 0.0, int(T[p + 1]), p + 3 * int(T[p]), 1.0")
        writer.forget()
        with writer.block("while p < end"):
            for k, shape in enumerate(shapes):
                with writer.block(f"if T[p + 2] == {k}"), writer.records(shape, "p", 3) as record:
                    name, back = writer.value(shape, record, 0)
                    writer.say(f"total += {name}")
                    if gradient:
                        back("one")
            writer.say("p += 3")
        writer.say("return total")
    return "\n".join(writer.lines)
