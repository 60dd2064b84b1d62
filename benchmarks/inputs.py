"""The chains that are measured. Each function writes its input to a folder and returns the path."""

import json
import math
import random
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import yaml

UP, DOWN = 0.2, 0.3


def spec(folder, name, chain, **keys):
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps({"chain": chain, **keys}, indent=1))
    return path


def networks(folder):
    """Each network's spec, and the number of its unbounded coordinates."""
    written = yaml.safe_load(Path(__file__).with_name("networks.yaml").read_text())
    return {
        name: (spec(folder, f"network-{k}", **keys), str(keys["chain"].get("integers")).count("inf"))
        for k, (name, keys) in enumerate(written.items())
    }


def listed(folder, file):
    """Each spec of a file that holds several, by name."""
    written = yaml.safe_load(Path(__file__).with_name(file).read_text())
    return {name: spec(folder, f"listed-{k}", **keys) for k, (name, keys) in enumerate(written.items())}


def logistic_sampler(folder):
    """A table of 200 made-up rows, and a sampler for its regression on four predictors and a constant."""
    rng, path, lines = random.Random(0), folder / "logistic.csv", ["one,x1,x2,x3,x4,y"]
    for _ in range(200):
        x = [1, *(round(rng.gauss(0, 1), 3) for _ in range(4))]
        chance = 1 / (1 + math.exp(0.5 - x[1] + x[2] - x[3] / 2))
        lines.append(",".join(map(str, [*x, int(rng.random() < chance)])))
    path.write_text("\n".join(lines) + "\n")
    params = {"X": {"file": path.name, "columns": lines[0].split(",")[:-1]}, "y": {"file": path.name, "column": "y"}}
    chain = {"kind": "metropolis", "reals": {"b": {"size": 5, "range": ["-inf", "inf"]}}, "proposal": {"normal": 0.2}}
    chain["log_target"] = "sum(y[i]*dot(X[i], b) - log(1 + exp(dot(X[i], b))) for i in range(200)) - dot(b, b)/50"
    return path, spec(folder, "logistic", chain, params=params, start=[0] * 5)


def ising_sampler(folder, side, beta):
    pairs = "s[i*m + j] * (s[i*m + (j + 1) % m] + s[(i + 1) % m * m + j]) for i in range(m) for j in range(m)"
    chain = {"kind": "gibbs", "integers": {"s": {"size": side * side, "values": [-1, 1]}}}
    return spec(folder, "ising", chain | {"log_target": f"{beta} * sum({pairs})"}, params={"m": side})


def edge_list(folder, edges):
    """An edge list, and a spec for geodesics on it."""
    path = folder / "graph.txt"
    path.write_text("".join(f"{u} {v}\n" for u, v in edges))
    return path, spec(folder, "graph", {"kind": "graph", "file": path.name}, paths="geodesic")


def torus(side):
    for i in range(side):
        for j in range(side):
            yield side * i + j, side * i + (j + 1) % side
            yield side * i + j, side * ((i + 1) % side) + j


def regular(n):
    """A random 4-regular graph: pair the half-edges until there is no loop and no double edge."""
    rng, ends = random.Random(0), list(range(n)) * 4
    while True:
        rng.shuffle(ends)
        edges = {(min(u, v), max(u, v)) for u, v in zip(ends[::2], ends[1::2], strict=True) if u != v}
        if len(edges) == 2 * n:
            return sorted(edges)


def line(folder, n, **keys):
    return spec(folder, "line", {"kind": "birth-death", "states": [0, n - 1], "up": UP, "down": DOWN}, **keys)


def line_rates(n):
    return [[str(UP)] * (n - 1), [str(DOWN)] * (n - 1)]


def line_gap(n):
    return UP + DOWN - 2 * math.sqrt(UP * DOWN) * math.cos(math.pi / n)


def square(folder, side):
    axes = {"i": [0, side - 1], "j": [0, side - 1]}
    chain = {"kind": "metropolis", "integers": axes, "log_target": "-0.7*(i + j) - log(1 + i + j)/10"}
    return spec(folder, "square", chain, paths="coordinate")


def hypercube(folder, d):
    axes = {"s": {"size": d, "range": [0, 1]}}
    return spec(folder, "hypercube", {"kind": "metropolis", "integers": axes, "target": 1})


def ising_chain(n, b):
    axes = {"s": {"size": n, "values": [-1, 1]}}
    energy = f"sum(s[k] * s[(k + 1) % {n}] for k in range({n}))"
    return {"kind": "gibbs", "integers": axes, "log_target": f"{b} * {energy}"}


def ising_gap(n, b):
    return (1 - math.tanh(2 * b)) / n


def demanding(scale):
    """Valid chains on which some part of the report costs far more than a default run may spend."""
    spins, cards, side = round(18 * scale), max(4, round(9 * scale)), round(400 * scale)
    swaps = {"for": {"k": [0, cards - 2]}, "to": {"s[k]": "s[k + 1]", "s[k + 1]": "s[k]"}, "prob": f"1/{cards}"}
    steps = [({"i": "i + 1"}, 0.2), ({"i": "i - 1", "j": "j + 1"}, 0.25), ({"j": "j - 1"}, 0.3)]
    tandem = [{"to": to, "prob": prob} for to, prob in steps]
    return {
        f"Ising ring of {spins} spins": ising_chain(spins, 0.3),
        f"adjacent swaps of {cards} cards": {
            "kind": "moves",
            "integers": {"s": {"permutation": cards}},
            "moves": [swaps],
        },
        f"tandem queue, {side} x {side}": {
            "kind": "moves",
            "integers": {"i": [1, side], "j": [1, side]},
            "moves": tandem,
        },
        "M/M/inf with a mean of 10^9": {"kind": "birth-death", "time": "continuous", "up": 10**9, "down": "x"},
    }


def double_well(folder):
    """The spec of a Metropolis chain on 101 states, and its rates up and down."""
    chain = {"kind": "metropolis", "integers": {"x": [-50, 50]}, "log_target": "-90*((x/40)^2 - 1)^2"}
    logs = [-90 * ((Decimal(x) / 40) ** 2 - 1) ** 2 for x in range(-50, 51)]
    rises = [b - a for a, b in pairwise(logs)]
    return spec(folder, "well", chain), [[min(1, (way * rise).exp()) / Decimal(2) for rise in rises] for way in (1, -1)]


def rates_file(folder, rates):
    """Rates as decimal text, so that the reference reads all their digits."""
    path = folder / "rates.json"
    path.write_text(json.dumps(rates, default=str))
    return path


def batch(folder, count):
    """Small specs of five kinds in turn, no two alike. One kind in five is an infinite chain."""
    rng = random.Random(0)
    for k in range(count):
        n, p = rng.randint(5, 30), round(rng.uniform(0.1, 0.28), 5)
        rows = [[rng.randint(1, 9) for _ in range(n)] for _ in range(n)]
        chains = [
            {"kind": "birth-death", "states": [0, 3 * n], "up": p, "down": 0.3},
            {"kind": "birth-death", "up": p, "down": 0.4},
            {"kind": "metropolis", "integers": {"i": [0, 7], "j": [0, n // 3]}, "target": f"{3 * p:.5f}^(i + j)"},
            {"kind": "matrix", "rows": rows, "normalize": True},
            ising_chain(4 + n % 3, p),
        ]
        spec(folder, f"{k:03}", chains[k % len(chains)])
    return folder
