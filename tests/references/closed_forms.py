"""Seeded Jackson networks and first-order reaction networks, with their stationary means as exact fractions."""

from fractions import Fraction

import numpy as np

NAMES = "abc"


def solve(matrix, vector):
    """Gauss-Jordan elimination, exactly. The matrices here need no pivoting."""
    rows = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, vector, strict=True)]
    for k, pivot in enumerate(rows):
        pivot[:] = [x / pivot[k] for x in pivot]
        for row in (row for row in rows if row is not pivot):
            row[:] = [x - row[k] * y for x, y in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def _spec(size, moves, time, observe):
    unit = 1 if time == "continuous" else 1 / sum(rate for _, rate, _ in moves)
    written = [
        {"to": {NAMES[k]: f"{NAMES[k]} + {by}" for k, by in shift.items()}, "rate": f"{rate * unit} * {factor}"}
        for shift, rate, factor in moves
        if rate
    ]
    chain = {"kind": "moves", "time": time, "integers": {x: [0, "inf"] for x in NAMES[:size]}, "moves": written}
    return {"chain": chain, "start": [0] * size, "observe": observe}


def jackson(seed, size, load, time="continuous"):
    """A spec whose busiest node has this load, and its observables' means. They are None if it is overloaded."""
    rng, nodes = np.random.default_rng(seed), range(size)
    routes = [
        [Fraction(int(k), 10) for k in rng.multinomial(9, rng.dirichlet([0.7] * (size + 1)))[:size]] for _ in nodes
    ]
    for k in nodes:
        routes[k][k] = Fraction(0)
    arrivals = [Fraction(int(rng.integers(1, 10)), 10) if k == 0 or rng.random() < 0.5 else 0 for k in nodes]
    for k in nodes[1:]:
        arrivals[k] = arrivals[k] if routes[k - 1][k] else arrivals[k] or Fraction(1, 5)
    flows = solve([[(i == j) - routes[j][i] for j in nodes] for i in nodes], arrivals)
    loads = [min(Fraction(load), 1) * Fraction(int(rng.integers(3, 10)), 10) for _ in nodes]
    loads[rng.integers(size)] = Fraction(load)
    moves = [({k: 1}, arrivals[k], 1) for k in nodes]
    for i in nodes:
        service = flows[i] / loads[i]
        moves += [({i: -1, j: 1}, service * routes[i][j], 1) for j in nodes if j != i]
        moves.append(({i: -1}, service * (1 - sum(routes[i])), 1))
    spec = _spec(size, moves, time, {"total": " + ".join(NAMES[:size]), "long": "a >= 8"})
    return spec, {"total": sum(x / (1 - x) for x in loads), "long": loads[0] ** 8} if max(loads) < 1 else None


def first_order(seed, size, load):
    """Species that arrive, convert, decay and catalyse, and their means. The means are None if they grow for ever.

    One species copies itself. Each of its molecules leaves `load` of them on average, counting those that convert back.
    """
    rng, species = np.random.default_rng(seed), range(size)

    def rate():
        return Fraction(int(rng.integers(3, 20)), 10)

    inflow = [rate() if k == 0 or rng.random() < 0.4 else 0 for k in species]
    moves = [({k: 1}, inflow[k], 1) for k in species] + [({k: -1}, rate(), NAMES[k]) for k in species]
    for i in species:
        for j in (j for j in species if j == i + 1 or (j != i and rng.random() < 0.3)):
            is_catalyst = j == i + 1 == size - 1 and rng.random() < 0.5
            moves.append(({j: 1}, rate() / 10, NAMES[i]) if is_catalyst else ({i: -1, j: 1}, rate(), NAMES[i]))

    def outflow():
        return [[-sum(s.get(i, 0) * r for s, r, x in moves if x == NAMES[j]) for j in species] for i in species]

    lifetime = solve(outflow(), [k == 0 for k in species])[0]
    moves.append(({0: 1}, Fraction(load) / lifetime, "a"))
    spec = _spec(size, moves, "continuous", {x: x for x in NAMES[:size]})
    return spec, dict(zip(NAMES, solve(outflow(), inflow), strict=False)) if Fraction(load) < 1 else None
