"""A normal vector as one normal draw for each entry, by the factorisation L D L' of its covariance or precision."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from mcbound.errors import InputError, Location
from mcbound.formula.bind import Value
from mcbound.formula.exact import sign
from mcbound.formula.expr import UNDEFINED, Expr, add, call, choose, compare
from mcbound.spec.scope import evaluate

MAX_SIZE = 100
_LOPSIDED = Fraction(1, 10**8)
"""The share by which two entries across the diagonal may differ, as they do in a matrix that was inverted in floats."""


def draw_normal_vector(
    mean: Value,
    matrix: Value,
    is_precision: bool,
    keep: Callable[[Expr], Expr],
    draw: Callable[[int, Expr, Expr], Expr],
    location: Location,
) -> list[Expr]:
    """Returns the entries. `draw` takes an entry's index, mean and sd, and `keep` stores a value in a temporary."""
    what = "precision" if is_precision else "covariance"
    if isinstance(mean, Expr) or not mean or not all(isinstance(x, Expr) for x in mean):
        raise InputError("the mean must be a list of numbers; for one number, use normal", location)
    if (size := len(mean)) > MAX_SIZE:
        raise InputError(f"a normal vector has at most {MAX_SIZE} entries; draw it in blocks", location)
    rows = [] if isinstance(matrix, Expr) else [row for row in matrix if not isinstance(row, Expr)]
    if len(rows) != size or any(len(row) != size or not all(isinstance(x, Expr) for x in row) for row in rows):
        raise InputError(f"the {what} must be a list of {size} rows, each of {size} numbers, as the mean has", location)
    lower, pivots = _factors(rows, keep, what, location)
    entries, errors = list(mean), dict[int, Expr]()
    for i in reversed(range(size)) if is_precision else range(size):
        if is_precision:
            centre = mean[i] - add(*(lower[j][i] * error for j, error in errors.items()))
        else:
            centre = mean[i] + add(*(lower[i][j] * error for j, error in errors.items()))
        centre = keep(centre)
        entries[i] = draw(i, centre, pivots[i] ** Fraction(-1 if is_precision else 1, 2))
        errors[i] = keep(entries[i] - (mean[i] if is_precision else centre))
    return entries


def _factors(
    rows: Sequence[Sequence[Expr]], keep: Callable[[Expr], Expr], what: str, location: Location
) -> tuple[list[list[Expr]], list[Expr]]:
    """The rows of L below its diagonal of ones, and D."""
    lower, pivots = list[list[Expr]](), list[Expr]()
    for i, row in enumerate(rows):
        scaled = list[Expr]()
        for j in range(i):
            entry = _symmetric(row[j], rows[j][i], row[i] * rows[j][j], what, location)
            scaled.append(keep(entry - add(*(a * b for a, b in zip(scaled, lower[j], strict=True)))))
        lower.append([keep(a / pivot) for a, pivot in zip(scaled, pivots, strict=True)])
        pivots.append(keep(row[i] - add(*(a * b for a, b in zip(scaled, lower[i], strict=True)))))
        if not pivots[i].variables and sign(evaluate(pivots[i], location)) <= 0:
            raise InputError(f"the {what} is not positive definite; correct row {i}, counted from 0", location)
    return lower, pivots


def _symmetric(a: Expr, b: Expr, diagonals: Expr, what: str, location: Location) -> Expr:
    if a is b:
        return a
    is_close = compare("le", (a - b) ** 2, _LOPSIDED**2 * call("abs", diagonals))
    if not is_close.variables and not evaluate(is_close, location):
        raise InputError(f"the {what} is not symmetric; correct it", location)
    return choose(is_close, (a + b) / 2, UNDEFINED) if is_close.variables else (a + b) / 2
