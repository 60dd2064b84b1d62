"""First passage in exact rationals."""

from fractions import Fraction


def exact_green(rates, live, source):
    """The h with -L h = source on the live states and 0 elsewhere, by Gauss-Jordan elimination."""
    rows = [x for x in range(len(live)) if live[x]]
    leaving = {x: sum(Fraction(rate) for y, rate in enumerate(rates[x]) if y != x) for x in rows}
    system = [[leaving[x] if x == y else -Fraction(rates[x][y]) for y in rows] + [Fraction(source[x])] for x in rows]
    for k in range(len(rows)):
        pivot = [entry / system[k][k] for entry in system[k]]
        system = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in system]
        system[k] = pivot
    solved = {x: row[-1] for x, row in zip(rows, system, strict=True)}
    return [solved.get(x, Fraction(0)) for x in range(len(live))]
