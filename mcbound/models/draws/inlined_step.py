"""A step as its draws alone, with every assignment written into the formulas that use it."""

from dataclasses import dataclass, replace

from mcbound.errors import InputError
from mcbound.formula.expr import Expr, substitute, var
from mcbound.spec.model import DrawsSpec, Statement


@dataclass(frozen=True)
class InlinedStep:
    """The formulas speak only of the old state, by the axes' names, and of the results of draws."""

    statements: tuple[Statement, ...]
    """All of them, since each must be valid, and each that sets a coordinate must keep it in its range."""
    results: tuple[Expr, ...]
    """Each axis's new value."""
    carried: tuple[int, ...]
    """The axes whose old values are read."""

    @property
    def draws(self) -> tuple[Statement, ...]:
        """The statements that are draws."""
        return tuple(statement for statement in self.statements if statement.law)


def carried_axes(chain: DrawsSpec) -> tuple[int, ...]:
    """Return the axes that the step reads before it sets them."""
    read = frozenset[str]().union(*(e.variables for s in chain.statements for e in (*s.arguments, *(s.limits or ()))))
    return tuple(k for k, name in enumerate(chain.names) if name in read)


def inlined(chain: DrawsSpec) -> InlinedStep | None:
    """Return the step, or None if its formulas would nest too deeply or could not be worked out."""
    values, statements = dict[str, Expr](), []

    def written_out(e: Expr) -> Expr:
        return substitute(e, {name: values[name] for name in e.variables if name in values})

    try:
        for statement in chain.statements:
            limits = statement.limits and (written_out(statement.limits[0]), written_out(statement.limits[1]))
            statements.append(replace(statement, arguments=tuple(map(written_out, statement.arguments)), limits=limits))
            if statement.law is None:
                values[statement.result] = statements[-1].arguments[0]
    except InputError:
        return None
    results = tuple(values.get(name, var(name)) for name in chain.results)
    return InlinedStep(tuple(statements), results, carried_axes(chain))
