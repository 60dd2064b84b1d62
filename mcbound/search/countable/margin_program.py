"""The linear program that makes some linear forms as negative as it can, each in proportion to its own size."""

from fractions import Fraction

import numpy as np

from mcbound.numerics.arrays import Floats

_BATCH, _ROUNDS = 120, 12


def decimal(x: float, digits: int = 2) -> Fraction:
    """Return a number rounded to so many significant digits."""
    return Fraction(f"{x:.{max(digits, 1) - 1}e}")


def normalised(rows: Floats) -> Floats:
    """Return each row over its largest entry. One that is not finite becomes 0, which no coefficients make negative."""
    with np.errstate(all="ignore"):
        scaled = rows / np.abs(rows).max(axis=1, keepdims=True)
    return np.where(np.isfinite(scaled).all(axis=1, keepdims=True), scaled, 0.0)


def widest_margin(rows: Floats, margins: Floats, lower: Floats, upper: Floats) -> tuple[Floats, float]:
    """Return x between `lower` and `upper`, and nearly the greatest t <= 1, with rows x + t margins <= 0.

    Only the rows that earlier solutions broke are handed to the solver.
    """
    from scipy.optimize import linprog

    matrix, count = np.column_stack([rows, margins]), len(rows)
    used = np.arange(count) % (1 + count // (2 * _BATCH)) == 0
    bounds, goal = [*zip(lower.tolist(), upper.tolist(), strict=True), (-1.0, 1.0)], -np.eye(matrix.shape[1])[-1]
    x, t = np.zeros(rows.shape[1]), 0.0
    for _ in range(_ROUNDS):
        solved = linprog(goal, matrix[used], np.zeros(used.sum()), bounds=bounds, options={"presolve": False})
        if solved.x is None or solved.x[-1] <= 1e-8:
            return x, 0.0
        x, reached = solved.x[:-1], -(rows @ solved.x[:-1]) / margins
        if (t := float(reached.min(initial=1.0))) >= 0.9 * solved.x[-1]:
            break
        used[np.argsort(reached)[:_BATCH]] = True
    return x, t
