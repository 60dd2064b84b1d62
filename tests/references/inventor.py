"""Random small specs of every finite kind, many of them at the edge of what floats can tell apart."""

from fractions import Fraction

from references import brute

KINDS = ("matrix", "graph", "birth-death", "star", "moves", "neighbour", "proposal", "independent", "gibbs")
_TABLE = 7


class Inventor:
    def __init__(self, rng):
        self.rng, self.params = rng, {}
        self.digits = rng.choice([0, 0, 0, 3, 8, 17, 40, 140])
        self.flat = rng.random() < 0.25
        self.continuous = rng.random() < 0.3

    def chance(self, p):
        return self.rng.random() < p

    def tiny(self):
        return Fraction(1, 10 ** self.rng.choice([3, 8, 11, 13, 14, 15, 16, 17, 20, 40, 100]))

    def short(self, p):
        """1, or with chance p a hair less."""
        return 1 - self.chance(p) * self.tiny() ** self.rng.choice([1, 1, 1, 4])

    def number(self, zeros=0.0):
        if self.chance(zeros):
            return Fraction(0)
        if self.flat:
            return 1 - (self.tiny() if self.chance(0.2) else Fraction(0))
        return Fraction(self.rng.randint(1, 10), 10 ** (1 + self.rng.randint(0, self.digits) * self.chance(0.5)))

    def unit(self):
        return Fraction(10) ** self.rng.choice([0, 0, 0, 1, 2, -3, 6, -20, 20, -120, 120]) if self.continuous else 1

    def table(self, values, index):
        self.params[name := f"t{len(self.params)}"] = values
        return f"{name}[{index}]"

    def function(self, scale=1, zeros=0.0):
        """Of the state, with values in [0, scale]."""
        terms = " + ".join(f"{self.rng.randrange(_TABLE)}*{name}" for name in self.names)
        return self.table([scale * self.number(zeros) for _ in range(_TABLE)], f"({terms}) % {_TABLE}")

    def constant(self, value):
        return self.table([value], 0)

    def weights(self):
        size, shape = self.rng.randint(2, 7), self.rng.choice(["any", "any", "symmetric", "cyclic", "near"])
        zeros, period = self.rng.choice([0, 0.3, 0.6]), self.rng.randint(2, 3)
        rows = [[self.number(zeros) for _ in range(size)] for _ in range(size)]
        for x in range(size):
            rows[x][(x + 1) % size] = self.number(0.03)
            for y in range(size):
                if shape == "cyclic" and (y - x) % period != 1:
                    rows[x][y] = self.tiny() * self.chance(0.03)
                elif shape in ("symmetric", "near") and y < x:
                    rows[x][y] = rows[y][x]
            rows[x][x] += not any(rows[x])
        rows[0][1] *= 1 + self.tiny() * (shape == "near")
        self.names = ["x"]
        return rows

    def matrix(self):
        rows, unit = self.weights(), self.unit()
        if self.chance(0.3):
            return {"rows": rows, "normalize": True}
        if self.continuous:
            return {"rows": [[unit * w * (x != y) for y, w in enumerate(row)] for x, row in enumerate(rows)]}
        return {"rows": [[weight / sum(row) for weight in row] for row in rows]}

    def graph(self):
        directed, rows = self.chance(0.5), self.weights()
        edges = [[x, y, w] for x, row in enumerate(rows) for y, w in enumerate(row) if w and (directed or x <= y)]
        lonely = set(range(len(rows))) - {end for edge in edges for end in edge[:2]}
        return {"edges": edges + [[x, x, 1] for x in lonely], "directed": directed}

    def birth_death(self):
        size, low, unit = self.rng.randint(2, 10), self.rng.choice([0, 0, -3, 5]), self.unit()
        ups = [self.number(0.01) / 2 for _ in range(size)]
        downs = [self.number(0.01) / 2 for _ in range(size)]
        if self.chance(0.4):
            ups[0] = Fraction(1)
            downs = [(1 - up * (x + 1 < size)) * self.short(0.1) for x, up in enumerate(ups)]
        self.names = ["x"]
        up, down = (self.table([unit * rate for rate in rates], f"x - {low}") for rates in (ups, downs))
        return {"states": [low, low + size - 1], "up": up, "down": down}

    def star(self):
        leaves, unit = self.rng.randint(1, 7), self.unit()
        weights = [self.number() for _ in range(leaves)]
        scale = unit * self.rng.choice([self.short(0.5), self.number()]) / sum(weights)
        self.names = ["i"]
        back = self.constant(unit) if self.chance(0.4) else self.function(unit, 0.02)
        return {"leaves": leaves, "weight": self.table([scale * w for w in weights], "i - 1"), "back": back}

    def lattice(self, shapes=("cycle", "values", "box", "box", "bits", "deck")):
        """A space, and moves on it that have no rates yet."""
        shape, n, m = self.rng.choice(shapes), self.rng.randint(2, 4), self.rng.randint(2, 3)
        if shape == "cycle":
            axes, self.names, n = {"x": [0, 2 * n - m % 2 - 1]}, ["x"], 2 * n - m % 2
            moves = [{"x": f"(x + {by}) % {n}"} for by in [1, -1, 2, 0][: self.rng.choice([1, 2, 2, 2, 3, 4])]]
        elif shape == "values":
            axes, self.names = {"x": {"values": [-2, 0, 1, 3, 4][: n + 1]}}, ["x"]
            moves = [{"x": f"x + {by}"} for by in (1, -1, 2, -2)]
        elif shape == "box":
            axes, self.names = {"x": [0, n - 1], "y": [-1, m - 2]}, ["x", "y"]
            moves = [{name: f"{name} + {by}"} for name in "xy" for by in (1, -1)]
            moves += [{"x": "y + 1", "y": "x - 1"}] * self.chance(0.3)
        elif shape == "bits":
            axes, self.names = {"s": {"size": m, "values": [-1, 1]}}, [f"s[{k}]" for k in range(m)]
            moves = [{name: f"-{name}"} for name in self.names]
        else:
            axes, self.names = {"s": {"permutation": 3}}, ["s[0]", "s[1]", "s[2]"]
            moves = [{"s[0]": "s[1]", "s[1]": "s[0]"}, {"s[1]": "s[2]", "s[2]": "s[1]"}]
            moves += [{"s": "[s[1], s[2], s[0]]"}] * self.chance(0.3)
        where = {"where": f"{self.function(zeros=0.2)} > 0"} if self.chance(0.2) else {}
        return {"integers": axes} | where, moves

    def rated(self, moves):
        scale, style = Fraction(self.unit(), len(moves)), self.rng.choice(["even", "any", "full"])
        rates = [self.constant(scale) if style == "even" else self.function(scale, 0.03) for _ in moves]
        if style == "full":
            total = scale * len(moves) * self.short(0.3)
            rates[0] = " - ".join([self.constant(total), *rates[1:]])
        return [{"to": to, "prob": rate} for to, rate in zip(moves, rates, strict=True)]

    def target(self):
        formula = "*".join(self.function(zeros=0.03) for _ in range(self.rng.choice([1, 1, 3])))
        return {"target": formula} if self.chance(0.7) else {"log_target": f"log({formula})"}

    def moves(self):
        space, moves = self.lattice()
        return space | {"moves": self.rated(moves)}

    def neighbour(self):
        return self.lattice(("cycle", "values", "box", "bits"))[0] | self.target() | {"kind": "metropolis"}

    def proposal(self):
        space, moves = self.lattice()
        return space | self.target() | {"kind": "metropolis", "proposal": {"moves": self.rated(moves)}}

    def independent(self):
        space = self.lattice()[0]
        return space | self.target() | {"kind": "metropolis", "proposal": {"independent": self.function()}}

    def gibbs(self):
        space = self.lattice(("values", "box", "box", "box", "bits"))[0]
        return space | self.target() | {"scan": self.rng.choice(["random", "systematic"])}

    def spec(self, kind):
        chain = {"kind": kind} | getattr(self, kind.replace("-", "_"))()
        if self.continuous:
            chain["time"] = "continuous"
        if self.chance(0.25):
            chain["lazy"] = self.rng.choice([Fraction(1, 2), Fraction(1, 10), self.tiny(), 1 - self.tiny()])
        if self.chance(0.7):
            chain["restrict"] = "largest"
        spec = {"params": self.params, "chain": chain, "observe": {"f": self.function(zeros=0.3)}}
        if self.chance(0.3):
            spec["steps"] = [0, 1, 2, self.rng.randint(3, 300), 10 ** self.rng.randint(3, 60)]
            spec["steps"] += [Fraction(1, 64), Fraction(1, 4), Fraction(3, 2)] * self.continuous
        if self.chance(0.3):
            spec["epsilon"] = [Fraction(1, 2), self.rng.choice([Fraction(3, 4), Fraction(1, 8)]), self.tiny()]
        if self.chance(0.3):
            spec["paths"] = "geodesic"
        if self.chance(0.3):
            spec["lengths"] = self.function()
        return spec


def invent(rng, kind):
    """A spec, and its chain or the reason to refuse it."""
    inventor = Inventor(rng)
    spec = inventor.spec(kind)
    try:
        chain = brute.Chain(spec)
    except brute.Refused as refusal:
        return (spec, refusal) if str(refusal) else invent(rng, kind)
    if inventor.chance(0.3):
        spec["start"] = list(state) if len(state := rng.choice(chain.states)) > 1 else state[0]
    elif inventor.chance(0.3):
        spec["start"] = {"weight": inventor.function()}
    return spec, chain
