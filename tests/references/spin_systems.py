"""Random single-site samplers, as specs and as dense matrices that are built without mcbound."""

import itertools
import math

import numpy as np
from scipy.linalg import expm

SOFT = [
    "{a}*{b}",
    "({a} == {b})",
    "{a}*{b}*{c}",
    "{a}*({b} - {c})",
    "abs({a} - {b})",
    "{a}",
    "({a} + {b})*({b} + {c})/3",
    "tanh({a} + {b} + {c})",
]
FIELDS = [
    "({s})*(3 - ({s}))/8",
    "({s})*({w})/8",
    "({s})**2/8",
    "({s} - 1)**3/60",
    "log(30 + {s})*9",
    "({w})**2/8",
    "-({w})**2/8",
    "cos(({w})/2)",
]
HARD = [
    "{a} != {b}",
    "not ({a} == 1 and {b} == 1)",
    "{a}*({b} + {c}) == 0",
    "{a} + {b} + {c} <= 2",
    "{a} <= {b}",
    "{a} != 1 or {b} == {c}",
    "{a} != 0",
]
VALUES = [[0, 1], [0, 1], [-1, 1], [0, 1, 2], [-1, 0, 1], [0, 1, 2, 3, 4]]


def random_system(random):
    """A spec, its gap, and its worst distance as a function of time. None if it has under two states."""
    values = random.choice(VALUES)
    n = random.randint(3, {2: 6, 3: 4, 5: 3}[len(values)])

    def fill(form):
        a, b, c = (f"s[{k}]" for k in random.sample(range(n), 3))
        weighted = " + ".join(f"{random.choice([-1, 1, 0.5])}*s[{k}]" for k in range(n))
        return form.format(a=a, b=b, c=c, s=" + ".join(f"s[{k}]" for k in range(n)), w=weighted)

    size = random.choice([0.05, 0.2, 0.6]) / (len(values) - 1)
    forms = random.choices(SOFT, k=random.randint(0, n)) + random.choices(FIELDS, k=random.choice([0, 0, 1, 3]))
    log = " + ".join([f"{random.uniform(-size, size):.3f}*({fill(form)})" for form in forms] or ["0"])
    log += f" - {random.choice([0, 0, 1.5])}*({fill('{s}')})"
    hard = " and ".join(f"({fill(form)})" for form in random.choices(HARD, k=random.choice([0, 0, 1, 1, 2]))) or "1 > 0"
    chain = {"integers": {"s": {"size": n, "values": values}}} | random.choice(
        [
            {"log_target": log, "where": hard},
            {"log_target": f"({log}) if {hard} else -inf"},
            {"target": f"3 * exp({log}) * ({hard})"},
            {"target": f"(2 / (1/2)^(({log})/log(2))) if {hard} else 0"},
        ]
    )
    names = {"tanh": math.tanh, "log": math.log, "cos": math.cos}
    formula = compile(f"({log}) if {hard} else None", "target", "eval")
    logs = {s: eval(formula, names, {"s": s}) for s in itertools.product(values, repeat=n)}
    weights = {s: math.exp(value) for s, value in logs.items() if value is not None}
    kind = random.choice(["random", "systematic", "neighbour", "recolour", "uneven"])
    chain |= {"kind": "gibbs", "scan": kind} if kind in ("random", "systematic") else {"kind": "metropolis"}
    chances = {
        "neighbour": lambda k, u, v: (abs(values.index(u) - values.index(v)) == 1) / (2 * n),
        "recolour": lambda k, u, v: 1 / (n * len(values)),
        "uneven": lambda k, u, v: (u != v) * (6 + (u + 2 * v + k) % 3) / (8 * n * (len(values) - 1)),
    }
    if kind in ("recolour", "uneven"):
        chance = f"1/{n * len(values)}"
        if kind == "uneven":
            chance = f"(s[k] != v) * (6 + (s[k] + 2*v + k) % 3) / {8 * n * (len(values) - 1)}"
        move = {"to": {"s[k]": "v"}, "prob": chance, "for": {"k": [0, n - 1], "v": {"values": values}}}
        chain["proposal"] = {"moves": [move]}
    lazy, continuous = random.choice([0, 0, 0.25, 0.5]), random.random() < 0.25
    if len(weights) < 2:
        return None
    if continuous and "proposal" in chain:
        move["rate"] = move.pop("prob")
    chain |= {"lazy": lazy} | ({"time": "continuous"} if continuous else {})
    step = _kernel(weights, values, n, kind, chances.get(kind))
    step = lazy * np.eye(len(step)) + (1 - lazy) * step
    pi = np.array(list(weights.values())) / sum(weights.values())
    symmetric = step * np.sqrt(pi[:, None] / pi)

    def distance(time):
        law = expm(float(time) * (step - np.eye(len(pi)))) if continuous else np.linalg.matrix_power(step, time)
        return np.abs(law - pi).sum(axis=1).max() / 2

    eigenvalues = np.linalg.eigvals(symmetric)
    slem = np.sort(np.abs(np.exp(eigenvalues - 1) if continuous else eigenvalues))[-2]
    return {"chain": chain}, 1 - np.linalg.eigvalsh((symmetric + symmetric.T) / 2)[-2], slem, distance


def _kernel(weights, values, n, kind, chance):
    rows = {s: row for row, s in enumerate(weights)}
    updates = np.zeros((n, len(rows), len(rows)))
    for k, s in itertools.product(range(n), rows):
        fibre = [t for v in values if (t := (*s[:k], v, *s[k + 1 :])) in rows]
        for t in fibre:
            if chance is None:
                updates[k, rows[s], rows[t]] = weights[t] / sum(weights[other] for other in fibre)
            elif t != s:
                back = chance(k, t[k], s[k]) * weights[t] / weights[s]
                updates[k, rows[s], rows[t]] = min(chance(k, s[k], t[k]), back)
    if chance is None:
        return np.linalg.multi_dot(updates) if kind == "systematic" else updates.mean(axis=0)
    moves = updates.sum(axis=0)
    return moves + np.diag(1 - moves.sum(axis=1))
