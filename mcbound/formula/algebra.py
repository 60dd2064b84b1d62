"""Exact cancellation: a formula as one ratio of polynomials, in lowest terms.

The unknowns of the polynomials are *atoms*: the variables, and the parts that are not rational, such as sin x.
Treating atoms as independent can only miss a cancellation. Two relations among them are used. Exponentials of one
monomial are powers of a common atom, and gamma functions whose arguments differ by an integer are multiples of the
least. So f(x + 1) / f(x) collapses for any hypergeometric f.

Within this file only, a node `raise` with arguments (b, m) and the rational value k stands for b^(k m).
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpz

from mcbound.errors import InputError
from mcbound.formula.expr import (
    ONE,
    Expr,
    add,
    bits,
    call,
    const,
    factors_of,
    given,
    mul,
    rebuild,
    split_coefficient,
    terms_of,
)
from mcbound.formula.linear_algebra import as_fraction

_MAX_TERMS = 400
_MAX_ATOMS = 60
_MAX_POWER = 40
_MAX_DEGREE = 5000
_E = call("exp", 1)


class _TooLarge(Exception):
    pass


@lru_cache(maxsize=1 << 14)
def cancel(e: Expr) -> Expr:
    """Return e in lowest terms. That equals e wherever e is defined and finite, but may be defined elsewhere too.

    >>> from mcbound.formula.expr import shifted, var
    >>> x = var("x")
    >>> cancel((x**2 - 1) / (x - 1))
    add(x, 1)
    >>> poisson = const(3) ** x / call("gamma", x + 1)
    >>> cancel(shifted(poisson, {"x": 1}) / poisson)
    div(3, add(x, 1))
    """
    if not e.args or e.op == "fold":
        return e
    if not e.definite or not (_is_field_operation(e) or e.op in ("exp", "pow")):
        return _cancel_within(e)
    try:
        return _Field(_over_atoms(e)).normal_form()
    except (_TooLarge, ZeroDivisionError, InputError):  # The last is a power too large to write out.
        return e


def cancel_keeping_domain(e: Expr) -> Expr:
    """Return e in lowest terms, but defined only where e is."""
    short = cancel(e)
    return e if short is e else given(e, short)


@lru_cache(maxsize=1 << 14)
def is_polynomial(e: Expr) -> bool:
    """Return whether e is written as a polynomial with rational coefficients."""
    if e.op == "pow":
        return (e.args[1].integer or 0) > 0 and is_polynomial(e.args[0])
    return e.op in ("const", "var") or (e.op in ("add", "mul") and all(map(is_polynomial, e.args)))


def _cancel_within(e: Expr) -> Expr:
    """e with its arguments cancelled. The first of a `given` stays, since cancelling would widen its domain."""
    return rebuild(e, (e.args[0], cancel(e.args[1])) if e.op == "given" else map(cancel, e.args))


def _is_field_operation(e: Expr) -> bool:
    """Whether e is a constant, or at its top a sum, product, quotient or small whole power."""
    power = e.args[1].integer if e.op == "pow" else None
    return e.op in ("const", "add", "mul", "div") or (power is not None and abs(power) <= _MAX_POWER)


@lru_cache(maxsize=1 << 14)
def _over_atoms(e: Expr) -> Expr:
    """e as field operations on atoms, with each exponential as a product of `raise` nodes."""
    if _is_field_operation(e):
        return Expr(e.op, tuple(map(_over_atoms, e.args)), e.value)
    if e.op == "exp":
        return _exponential(_E, cancel(e.args[0]))
    if e.op == "pow" and (e.args[0].rational or 0) > 0:
        return _exponential(e.args[0], cancel(e.args[1]))
    return e if e.op == "fold" else _cancel_within(e)


def _exponential(base: Expr, exponent: Expr) -> Expr:
    """base^exponent, with a factor for each term of the exponent. The base is e or a positive rational."""
    factors = []
    for term in terms_of(exponent):
        multiple, monomial = split_coefficient(term)
        parts = factors_of(monomial)
        if sums := [x for x in parts if x.op == "add"]:
            others = mul(multiple, *(x for x in parts if x is not sums[0]))
            factors += [_exponential(base, others * x) for x in sums[0].args]
            continue
        logs = [x for x in parts if x.op in ("log", "ln") and (x.args[0].rational or 0) > 0]
        if base is _E and logs:
            rest = mul(multiple, *(x for x in parts if x is not logs[0]))
            factors.append(_exponential(logs[0].args[0], rest))
        elif base is _E and monomial.op in ("log", "ln", "lgamma") and multiple.denominator == 1:
            inner = call("gamma", *monomial.args) if monomial.op == "lgamma" else monomial.args[0]
            factors.append(_over_atoms(inner**multiple))
        else:
            factors += [_raise(prime, monomial, multiple * k) for prime, k in _primes(base)]
    return Expr("mul", (ONE, *factors))


def _raise(base: Expr, monomial: Expr, multiple: Fraction) -> Expr:
    """base^(multiple monomial), with any rational factor of it taken out."""
    if monomial is ONE and base is not _E and abs(multiple) <= 1000:
        whole = math.floor(multiple)
        rest = () if whole == multiple else (Expr("raise", (base, ONE), multiple - whole),)
        return Expr("mul", (base**whole, *rest))
    return Expr("raise", (base, monomial), multiple)


def _primes(base: Expr) -> list[tuple[Expr, int]]:
    """A base as primes with their exponents, so that 6^x and 2^x 3^x cancel."""
    if base is _E or bits(base.value) > 64:
        return [(base, 1)]
    ends = zip(base.value.as_integer_ratio(), (1, -1), strict=True)
    return [(const(int(p)), side * int(k)) for n, side in ends for p, k in fmpz(n).factor()]


def _gamma_class(e: Expr) -> tuple[Expr, int]:
    """gamma(u + k) as (u, k)."""
    offset = math.floor(sum(term.value for term in terms_of(e.args[0]) if term.op == "const"))
    return e.args[0] - offset, offset


def _gcd(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(math.gcd(a.numerator, b.numerator), math.lcm(a.denominator, b.denominator))


class _Field:
    """The rational functions of one expression's atoms, each held as a numerator and a denominator."""

    def __init__(self, root: Expr) -> None:
        self.root = root
        self.units: dict[tuple[Expr, ...], Fraction] = {}
        self.least: dict[Expr, int] = {}
        self.found: dict[Expr, None] = {}
        self.collect(root)
        atoms = {x for x in self.found if not _is_field_operation(x) and x.op not in ("raise", "gamma")}
        atoms |= {Expr("raise", key, unit) for key, unit in self.units.items()}
        atoms |= {Expr("gamma", (u + k,)) for u, k in self.least.items()}
        if len(atoms) > _MAX_ATOMS:
            raise _TooLarge
        self.atoms = sorted(atoms, key=lambda atom: (repr(atom), str(atom.value)))
        self.ring = fmpq_mpoly_ctx.get(("t", max(len(atoms), 1)), "lex")
        self.one = self.ring.constant(1)
        self.known = {atom: (t, self.one) for atom, t in zip(self.atoms, self.ring.gens(), strict=False)}

    def collect(self, e: Expr) -> None:
        """Find the nodes of e, the unit in which each exponential's powers are whole, and each least gamma."""
        if e in self.found:
            return
        self.found[e] = None
        if e.op == "raise":
            self.units[e.args] = _gcd(self.units.get(e.args, Fraction(0)), e.value)
        elif e.op == "gamma":
            u, k = _gamma_class(e)
            self.least[u] = min(k, self.least.get(u, k))
            self.collect(_over_atoms(u))
        elif _is_field_operation(e):
            for arg in e.args:
                self.collect(arg)

    def ratio(self, e: Expr) -> tuple[Any, Any]:
        if e not in self.known:
            self.known[e] = self.compute(e)
        return self.known[e]

    def compute(self, e: Expr) -> tuple[Any, Any]:
        if e.op == "const":
            return self.one * fmpq(*e.value.as_integer_ratio()), self.one
        if e.op == "raise":
            unit = self.units[e.args]
            return _power(self.known[Expr("raise", e.args, unit)], int(e.value / unit))
        if e.op == "gamma":
            u, k = _gamma_class(e)
            if k - self.least[u] > _MAX_POWER:
                raise _TooLarge
            # gamma(u + 1) = u gamma(u).
            steps = (_plus(self.ratio(_over_atoms(u)), self.ratio(const(j))) for j in range(self.least[u], k))
            return reduce(_times, steps, self.known[Expr("gamma", (u + self.least[u],))])
        parts = [self.ratio(arg) for arg in e.args]
        if e.op == "pow":
            return _power(parts[0], int(e.args[1].value))
        if e.op == "div":
            return _times(parts[0], parts[1][::-1])
        return reduce(_plus if e.op == "add" else _times, parts)

    def normal_form(self) -> Expr:
        """The root as an expression again."""
        top, bottom = self.ratio(self.root)
        # Dividing through by the leading exponential turns e^x / (1 + e^x) into a form that cannot overflow.
        degrees, scale = next(iter(bottom.terms()))
        shift = [int(k) * (atom.op == "raise") for atom, k in zip(self.atoms, degrees, strict=False)]
        return self.polynomial(top / scale, shift) / self.polynomial(bottom / scale, shift)

    def polynomial(self, p: Any, shift: list[int]) -> Expr:
        """p as an expression, with each atom's degree lowered by `shift`. Constant factors are collected."""
        collected = defaultdict(list)
        for degrees, coefficient in p.terms():
            factors, rates = [const(as_fraction(coefficient))], defaultdict(list)
            for atom, degree, less in zip(self.atoms, degrees, shift, strict=False):
                k = int(degree) - less
                if atom.op != "raise":
                    factors.append(atom**k)
                elif atom.args[1] is ONE:
                    factors.append(atom.args[0] ** (atom.value * k))
                elif k:
                    log_base = ONE if atom.args[0] is _E else call("log", atom.args[0])
                    rates[atom.args[1]].append(log_base * atom.value * k)
            factors.append(call("exp", add(*(add(*rate) * m for m, rate in rates.items()))))
            varying = mul(*(x for x in factors if x.variables))
            collected[varying].append(mul(*(x for x in factors if not x.variables)))
        return add(*(add(*constants) * varying for varying, constants in collected.items()))


def _reduced(top: Any, bottom: Any) -> tuple[Any, Any]:
    if bottom.is_zero():
        raise ZeroDivisionError
    if len(top) + len(bottom) > _MAX_TERMS or max(top.total_degree(), bottom.total_degree()) > _MAX_DEGREE:
        raise _TooLarge
    common = top.gcd(bottom)
    return top / common, bottom / common


def _plus(a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
    return _reduced(a[0] * b[1] + b[0] * a[1], a[1] * b[1])


def _times(a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
    return _reduced(a[0] * b[0], a[1] * b[1])


def _power(a: tuple[Any, Any], k: int) -> tuple[Any, Any]:
    top, bottom = a if k >= 0 else a[::-1]
    k = abs(k)
    if k > _MAX_DEGREE or math.comb(k + max(len(top), len(bottom)) - 1, k) > 100 * _MAX_TERMS:
        raise _TooLarge
    return _reduced(top**k, bottom**k)
