"""Random whole specs, in which every feature of a discrete chain may meet every other.

Formulas are also NumPy expressions, so the oracle reads them with `eval`. Tails fall fast enough for it to cut them.
"""

import random

INF = "inf"


def draw(seed):
    """The spec for a seed, as a dict."""
    rng = random.Random(seed)
    kinds = (birth_death, moves, neighbours, proposed_moves, gibbs, matrix, graph, *[star] * 2, *[independence] * 3)
    chain, names = kinds[seed % len(kinds)](rng)
    if rng.random() < 0.3:
        chain["lazy"] = rng.choice([0.1, 0.5, 0.9])
    if "time" not in chain and rng.random() < 0.25:
        chain["time"] = "continuous"
    spec = {"chain": chain, "epsilon": [rng.choice([0.25, 0.5, 0.2500001, 0.4]), rng.choice([0.01, 0.001])]}
    if rng.random() < 0.6:
        chain["restrict"] = rng.choice(["start", "start", "largest", "connected"])
    if chain.get("restrict") == "start" or rng.random() < 0.4:
        point = [rng.choice([0, 0, 1, 1, 2, 3]) for _ in names]
        spec["start"] = point if len(point) > 1 else point[0]
    elif rng.random() < 0.3:
        spec["start"] = {"weight": "*".join(f"0.25**abs({name})" for name in names) + zeros(rng, names[0], 0.5)}
    return spec


def zeros(rng, x, chance):
    """With this chance, a factor that is 0 at some states."""
    return f" * ({condition(rng, x)})" if rng.random() < chance else ""


def condition(rng, x):
    k = rng.randint(1, 7)
    return rng.choice(
        [f"{x} != {k}", f"{x} <= {k}", f"abs({x}) <= {k}", f"{x} >= {k - 4}", *[f"{x} % 2"] * 2, f"{x} % 3 < 2"]
    )


def power(rng, x):
    """A positive factor that grows no faster than |x|. Several agree for x > 0 alone."""
    size = rng.choice([f"abs({x})", f"sqrt({x}**2)", x, f"-{x}"])
    return rng.choice(["1", f"max({size}, 1)", f"(1 + abs({x}))", f"(2 + {x} % 2)", f"(1 + 3*({x} > 2))"])


def density(rng, names, slowest=0.7):
    """A positive formula with a finite sum."""
    factors = []
    for x in names:
        ratio = 0.25 if len(names) > 1 else rng.choice([0.5, 0.3, slowest, slowest])
        decay = rng.choice([f"{ratio}**abs({x})"] * 4 + [f"exp(-{x}**2/100)*0.3**abs({x} - 1)"])
        factors.append(f"{power(rng, x)}*{decay}")
    if len(names) > 1 and rng.random() < 0.5:
        factors.append(f"(1 + ({names[0]} == {names[1]}))")
    return "*".join(factors)


def span(rng, infinite):
    if rng.random() < infinite:
        return rng.choice([[0, INF], [0, INF], ["-inf", INF]])
    return [rng.choice([0, 0, -2]), rng.randint(3, 7)]


def space(rng, infinite=0.5):
    """The keys `integers` and perhaps `where`, and the coordinates' names."""
    axes = {"x": span(rng, infinite)}
    if rng.random() < 0.25:
        axes = {"x": span(rng, infinite / 3), "y": [0, rng.randint(1, 3)]}
        if axes["x"] == [0, INF] and rng.random() < 0.2:
            axes["y"] = [0, INF]
    keys = {"integers": axes}
    if rng.random() < 0.3:
        keys["where"] = condition(rng, rng.choice(["x", f"({' + '.join(axes)})"]))
    return keys, list(axes)


def inward(rng, x):
    """Probabilities up and down, at most 0.06 away from 0 and at least 0.2 towards it."""
    out = rng.choice(["0.06", "0.04", f"0.03*(1 + {x} % 2)", f"0.06/(1 + ({x} == 3))"])
    back = rng.choice(["0.2", "0.25", f"(0.2 + 0.05*({x} > 2))"])
    up, down = f"({out}*({x} >= 0) + {back}*({x} < 0))", f"({back}*({x} > 0) + {out}*({x} <= 0))"
    return up + zeros(rng, x, 0.2), down + zeros(rng, x, 0.1)


def birth_death(rng):
    up, down = inward(rng, "x")
    chain = {"kind": "birth-death", "states": span(rng, 0.6), "up": up, "down": down}
    if chain["states"][0] == 0 and rng.random() < 0.3:
        chain |= {"up": "2" + zeros(rng, "x", 0.3), "down": rng.choice(["x", "min(x, 6)"]), "time": "continuous"}
    return chain, ["x"]


def star(rng):
    weight = rng.choice(["1/2**i", "0.5**i/3", "i/3**i"]) + zeros(rng, "i", 0.45)
    back = rng.choice(["0.5", "1", "1/i", "i/(i + 1)", "(1 + i % 2)/3"]) + zeros(rng, "i", 0.1)
    return {"kind": "star", "weight": weight, "back": back, "leaves": rng.choice([INF, INF, 3, 6])}, ["i"]


def moves(rng):
    keys, names = space(rng)
    listed = [
        {"to": {x: f"{x} {by}"}, "prob": f"{chance}/2"}
        for x in names
        for by, chance in zip(("+ 1", "- 1"), inward(rng, x), strict=True)
    ]
    if rng.random() < 0.3:
        listed.append({"to": {"x": rng.choice(["0", "x - 2*(x > 1)"])}, "prob": 0.1})
    return {"kind": "moves", **keys, "moves": listed}, names


def sampler(rng, kind, infinite=0.5):
    keys, names = space(rng, infinite)
    target = density(rng, names) + zeros(rng, "x", 0.35)
    written = {"target": target} if rng.random() < 0.8 else {"log_target": f"log({target})"}
    return {"kind": kind, **keys, **written}, names


def neighbours(rng):
    return sampler(rng, "metropolis")


def proposed_moves(rng):
    chain, names = sampler(rng, "metropolis", 0.3)
    steps = [(x, by) for x in names for by in rng.choice([(1, -1), (1, -1), (1, -1, 2, -2), (2, -2), (1, -1, 2)])]
    listed = [{"to": {x: f"{x} + {by}"}, "prob": rng.choice([0.1, 0.1, 0.125])} for x, by in steps]
    return chain | {"proposal": {"moves": listed}}, names


def independence(rng):
    chain, names = sampler(rng, "metropolis", 0.75)
    proposal = density(rng, names, slowest=0.85) + zeros(rng, "x", 0.15)
    if rng.random() < 0.2:  # The two agree on one side of 0.
        sizes = rng.sample(["sqrt(x**2)", "x", "abs(x)"], 2)
        chain = {"kind": "metropolis", "integers": {"x": ["-inf", INF]}, "target": f"max({sizes[0]}, 1)/2**abs(x)"}
        proposal, names = f"max({sizes[1]}, 1)/2**abs(x)", ["x"]
    elif rng.random() < 0.4:  # A finite target, and a proposal that is 0 at a state beyond it.
        chain = {key: value for key, value in chain.items() if key != "log_target"}
        chain["target"], proposal = f"{density(rng, names)} * (abs(x) <= 3)", f"{proposal} * (x != 5)"
    return chain | {"proposal": {"independent": proposal}}, names


def gibbs(rng):
    chain, names = sampler(rng, "gibbs", 0.2)
    return chain | {"scan": rng.choice(["random", "systematic"])}, names


def matrix(rng):
    size = rng.randint(4, 7)
    rows = [[rng.choice([0, 0, 0, 1, 2, 50]) for _ in range(size)] for _ in range(size)]
    rates = rng.random() < 0.2
    return {"kind": "matrix", "rows": rows, **({"time": "continuous"} if rates else {"normalize": True})}, ["x"]


def graph(rng):
    size = rng.randint(4, 7)
    pairs = {(u, rng.randrange(size)) for u in range(size)} | {(rng.randrange(size), u) for u in range(size)}
    directed = rng.random() < 0.6
    pairs = sorted(pairs if directed else {tuple(sorted(pair)) for pair in pairs})
    return {"kind": "graph", "edges": [[*pair, rng.randint(1, 4)] for pair in pairs], "directed": directed}, ["x"]
