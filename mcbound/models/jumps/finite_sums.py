"""Sums of a rate over an index that ends at a formula of the state: binomial thinning, and polynomial rates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from flint import fmpq_poly, fmpz

from mcbound.enclosure.enclose import Encloser
from mcbound.formula.algebra import cancel
from mcbound.formula.bind import binomial
from mcbound.formula.expr import ONE, ZERO, Expr, add, call, mul, substitute, var
from mcbound.formula.linear_algebra import as_fraction
from mcbound.formula.polynomials import coefficients
from mcbound.models.jumps.closed_sums import product, signed_factors


@dataclass(frozen=True)
class FiniteSum:
    """The values of an index k from some start up to `last`, past which no move is made."""

    last: Expr
    total: Callable[[Expr], Expr]
    """The sum of the rate times a polynomial in k, at states where `last` is at least the start."""


def finite_sum(rate: Expr, name: str, start: int, limits: list[Expr]) -> FiniteSum | None:
    """The sum, if it has a closed form. `limits` are comparisons without which no move is made."""
    if start in (0, 1) and (found := _thinning(rate, name, start)):
        return found
    factors = list(signed_factors(rate))
    for place, (x, power) in enumerate(factors):
        test, body, otherwise = x.args if x.op == "if" else (x, ONE, ZERO)
        if power > 0 and otherwise is ZERO and test.op in ("lt", "le") and name in test.variables:
            factors[place], limits = (body, 1), [test]
            break
    if not limits or not coefficients(rate := product(factors), name):
        return None
    last = limits[0].args[1] - limits[0].args[0] + var(name) - int(limits[0].op == "lt")
    if name in last.variables or not _is_whole(last):
        return None
    return FiniteSum(last, lambda p: _polynomial_sum(rate * p, name, start, last))


def _is_whole(e: Expr) -> bool:
    return Encloser({}, e.variables).is_whole(e)


def _polynomial_sum(p: Expr, name: str, start: int, last: Expr) -> Expr:
    """The Bernoulli polynomial of degree m + 1, over m + 1, has the difference k^m."""
    return add(
        *(
            c * (as_fraction(b) / (m + 1)) * ((last + 1) ** i - start**i)
            for m, c in enumerate(coefficients(p, name) or ())
            for i, b in enumerate(fmpq_poly.bernoulli_poly(m + 1).coeffs())
        )
    )


def trials_of(e: Expr, name: str) -> Expr | None:
    """N, if e is binomial(N, k) for the named k and a whole formula N of the other variables."""
    if e.op != "if" or e.args[2].op != "div" or e.args[2].args[0].op != "gamma":
        return None
    trials = e.args[2].args[0].args[0] - 1
    return trials if name not in trials.variables and _is_whole(trials) and binomial(trials, var(name)) is e else None


def _thinning(rate: Expr, name: str, start: int) -> FiniteSum | None:
    """The sum of c binomial(N, k) p^k q^(N - k), where p + q is a positive rational."""
    k, factors = var(name), list(signed_factors(rate))
    found = [(x, n) for x, power in factors if power > 0 and (n := trials_of(x, name))]
    if len(found) != 1:
        return None
    (choices, trials), bases = found[0], [ONE, ONE]
    for x, power in factors:
        if name in x.variables and (x, power) != (choices, 1):
            matches = [(side, b) for side, u in enumerate((k, trials - k)) if (b := _base(x, u, name))]
            if power < 0 or not matches:
                return None
            bases[matches[0][0]] *= matches[0][1]
    if not ((both := cancel(add(*bases))).rational or 0) > 0:
        return None
    scale = cancel(product([(x, power) for x, power in factors if name not in x.variables]) * both**trials)
    whole = partial(_binomial_mean, trials, bases[0] / both, name)
    return FiniteSum(trials, lambda p: scale * whole(p) - start * substitute(rate * p, {name: 0}))


def _base(e: Expr, exponent: Expr, name: str) -> Expr | None:
    """b, if e is b^exponent and b does not depend on the index."""
    if e.op == "exp" and not (log := cancel(e.args[0] / exponent)).variables:
        return call("exp", log)
    return e.args[0] if e.op == "pow" and e.args[1] - exponent is ZERO and name not in e.args[0].variables else None


def _binomial_mean(trials: Expr, chance: Expr, name: str, p: Expr) -> Expr:
    """The mean of a polynomial, from the factorial moments N (N - 1) ... (N - i + 1) chance^i."""
    return add(
        *(
            c * int(fmpz.stirling_s2(m, i)) * mul(*(trials - j for j in range(i))) * chance**i
            for m, c in enumerate(coefficients(p, name) or ())
            for i in range(m + 1)
        )
    )
