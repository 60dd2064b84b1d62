"""Standard draws, and how a change in the state can be passed on to one of them."""

from dataclasses import dataclass
from fractions import Fraction

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    INF,
    ZERO,
    Expr,
    call,
    factors_of,
    nodes,
    rewrite,
    substitute,
    var,
)
from mcbound.formula.families import Family
from mcbound.formula.merged_powers import log_slope, merged


@dataclass(frozen=True)
class Noise:
    """A continuous standard draw."""

    name: str
    family: Family
    shapes: tuple[Expr, ...]

    @property
    def support(self) -> tuple[Expr, Expr]:
        """Its least and greatest values."""
        return self.family.support(*self.shapes)

    @property
    def rest(self) -> str:
        """The variable for 1 - z, which keeps its digits where a draw from [0, 1] is near 1."""
        return f"1 - {self.name}"


@dataclass(frozen=True)
class Shift:
    """A draw z, and formulas that are free of it, with dF/dx = (a + b z + c/z) dF/dz.

    If c is not 0, then a is 0 and the draw is symmetric.
    """

    noise: Noise
    a: Expr
    b: Expr
    c: Expr = ZERO


def shift_of(y: Expr, x: str, noise: Noise) -> Shift | None:
    """Return the shift of a draw that moves y as a change in x does, if y or its logarithm is simple enough in it."""
    z = noise.name
    slopes = merged(derivative(y, x)), merged(derivative(y, z))
    # log |y| does not show a change of sign, such as that of sqrt(z^2)/z. A shift would move that jump.
    keeps_sign = all(_is_exponential(part, z) for part in factors_of(y) if z in part.variables)
    for by_x, by_z, may_shift in ((*slopes, True), (log_slope(y, x), log_slope(y, z), keeps_sign)):
        if by_z is ZERO:
            continue
        if may_shift and z not in by_z.variables and z not in derivative(by_x, z).variables:
            return Shift(noise, merged(substitute(by_x, {z: 0}) / by_z), log_slope(by_z, x))
        if z not in (b := merged(by_x / by_z / var(z))).variables:
            return Shift(noise, ZERO, b)
    scale = merged(slopes[1] / var(z))
    if scale is not ZERO and z not in scale.variables and noise.support[0] is -INF:
        # y is A + B z^2, and `scale` is 2 B.
        return Shift(noise, ZERO, log_slope(scale, x) / 2, merged(substitute(slopes[0], {z: 0}) / scale))
    return None


def _is_exponential(e: Expr, z: str) -> bool:
    return e.op == "exp" or (e.op == "pow" and z not in e.args[0].variables)


def joined(e: Expr, x: str) -> Expr:
    """Return e with min and max in place of each test of x against a rational at which the two sides agree."""

    def rule(node: Expr) -> Expr | None:
        if node.op != "if" or node.args[0].op not in ("lt", "le"):
            return None
        test = node.args[0].args[0] - node.args[0].args[1]
        slope, level = derivative(test, x).rational, substitute(test, {x: 0}).rational
        if not slope or level is None:
            return None
        at: Fraction = -level / slope
        below, above = (merged(joined(side, x)) for side in node.args[1:][:: 1 if slope > 0 else -1])
        # Substitution takes 0 times a pole to be 0, which would hide that the sides differ.
        if _has_pole(below, x, at) or _has_pole(above, x, at):
            return None
        if (shared := substitute(below, {x: at})) - substitute(above, {x: at}) is not ZERO:
            return None
        return (
            substitute(below, {x: call("min", var(x), at)}) + substitute(above, {x: call("max", var(x), at)}) - shared
        )

    return rewrite(e, rule)


def _has_pole(e: Expr, x: str, at: Fraction) -> bool:
    """Whether e divides by 0, or takes its logarithm, at a point."""
    return any(
        substitute(part.args[part.op == "div"], {x: at}) is ZERO
        for part in nodes(e)
        if part.op in ("div", "log") or (part.op == "pow" and (part.args[1].rational or 0) <= 0)
    )
