"""Whether a density is a product of one factor for each variable."""

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    Expr,
    factors_of,
    mul,
    nodes,
    terms_of,
)
from mcbound.formula.logarithms import add_keeping_domain, first_forms, log_density


def separate(f: Expr, is_log: bool = False) -> dict[str, Expr] | None:
    """Return log f as one term for each variable, if it is plainly such a sum. A constant term is left out.

    The terms are right wherever they are all defined.

    >>> from mcbound.formula.expr import call, var
    >>> separate(5 * var("x") * call("exp", -var("y")))
    {'y': mul(-1, y), 'x': ln(x)}
    """
    parts: dict[str, list[Expr]] = {}
    pending = list(terms_of(first_forms(log_density(f, is_log, True))))
    while pending:
        term = pending.pop()
        factors = factors_of(term)
        varying = [x for x in factors if x.variables]
        if len(term.variables) == 1:
            parts.setdefault(min(term.variables), []).insert(0, term)
        elif len(varying) == 1 and varying[0].op == "add":
            pending += [mul(*(x for x in factors if not x.variables), part) for part in varying[0].args]
        elif varying:
            expanded = terms_of(cancel(term))
            # Expanding could cancel a logarithm where it is undefined.
            has_logs = any(x.op in ("ln", "lgamma") and x.variables for x in nodes(term))
            if has_logs or any(len(part.variables) > 1 for part in expanded):
                return None
            pending += expanded
    return {name: add_keeping_domain(*terms) for name, terms in parts.items()}
