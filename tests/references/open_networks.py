"""Seeded open networks with product laws, and the gaps of their additive reversibilisations in closed form."""

from fractions import Fraction

import numpy as np

NAMES = "abc"


def open_network(seed, nodes, servers, time="continuous"):
    """A spec and its gap. Each node has one server, or with `servers` infinite one for each customer.

    The flows are drawn first, as a sum of routes from outside to outside, so they balance. (L + L*)/2 is the network
    with those flows averaged with their transpose. With infinitely many servers its gap is the least eigenvalue of the
    one-particle chain. With one, it is at most the bottom of the essential spectrum: the least,
    over the nodes, of a lone queue's gap divided by the expected number of visits.
    """
    rng, flow = np.random.default_rng(seed), np.zeros((nodes + 1, nodes + 1), dtype=int)
    for route in (range(nodes), *(rng.integers(nodes, size=rng.integers(1, 4)) for _ in range(2))):
        np.add.at(flow, ([nodes, *route], [*route, nodes]), rng.integers(1, 5))
    np.fill_diagonal(flow, 0)
    loads = [Fraction(int(k), 10 if servers == 1 else 3) for k in rng.integers(2, 8, nodes)]
    unit = Fraction(1, 1 if time == "continuous" else 6 * int(flow.sum()))
    moves = []
    for i, j in zip(*np.nonzero(flow), strict=True):
        to = {NAMES[k]: f"{NAMES[k]} + {by}" for k, by in ((i, -1), (j, 1)) if k < nodes}
        rate = unit * int(flow[i, j]) / (loads[i] if i < nodes else 1)
        moves.append({"to": to, "rate": f"{rate} * {NAMES[i] if i < nodes and servers > 1 else 1}"})
    factors = (f"({load})^{x}" + f"/factorial({x})" * (servers > 1) for x, load in zip(NAMES, loads, strict=False))
    integers = {x: [0, "inf"] for x in NAMES[:nodes]}
    chain = {"kind": "moves", "time": time, "integers": integers, "moves": moves, "stationary": " * ".join(factors)}
    mean, rho = float(unit) * (flow + flow.T) / 2, np.array(loads, float)
    laplacian = (np.diag(mean.sum(axis=1)) - mean)[:nodes, :nodes]
    if servers > 1:
        return {"chain": chain}, np.linalg.eigvalsh(laplacian / np.sqrt(np.outer(rho, rho)))[0]
    return {"chain": chain}, ((rho**-0.5 - 1) ** 2 / np.diag(np.linalg.inv(laplacian))).min()
