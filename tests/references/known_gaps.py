"""Random infinite chains whose gaps are known apart from the product: in closed form, or by mpmath."""

from fractions import Fraction

import mpmath

mp = mpmath.mp.clone()
mp.dps = 90


def real(x):
    return mp.mpf(x.numerator) / x.denominator


def bisect(below, high):
    """The point up to which `below` holds."""
    low = high * mp.mpf(10) ** -70
    if below(high * (1 - mp.mpf(10) ** -30)):
        return high
    for _ in range(50):
        middle = mp.sqrt(low * high)
        low, high = (middle, high) if below(middle) else (low, middle)
    return high


def stretches_gap(stretches):
    """The gap of a birth-death chain given as (edges, up, down), whose last stretch has no end.

    t is below it while the leading minors of J - t stay positive. Along a stretch they are A p^n + B q^n.
    """
    stretches = [(count, real(up), real(down)) for count, up, down in stretches]
    _, b, a = stretches[-1]

    def below(t):
        previous, minor, back = mp.mpf(0), mp.mpf(1), mp.mpf(0)
        for count, b, a in stretches:
            previous, minor, back = minor, (b + a - t) * minor - back * b * previous, a
            if minor <= 0:
                return False
            if count != 1:
                root = mp.sqrt((a + b - t) ** 2 - 4 * a * b)
                p, q = (a + b - t + root) / 2, (a + b - t - root) / 2
                large, small = minor - q * previous, p * previous - minor
                if count is None:
                    return large >= 0
                previous, minor = (large * p**n + small * q**n for n in (count - 1, count))
                if minor <= 0:
                    return False
        raise AssertionError

    return bisect(below, (mp.sqrt(a) - mp.sqrt(b)) ** 2)


def piecewise(values, shift=0):
    """A formula that takes each (edges, value) in turn, from x = shift."""
    text, edge = [], shift
    for count, value in values[:-1]:
        text.append(f"{value} if x < {(edge := edge + count)} else")
    return " ".join([*text, str(values[-1][1])])


def chance(rng):
    return Fraction(rng.randint(1, 49), 100)


def tail(rng):
    down = Fraction(rng.randint(10, 50), 100)
    return None, down * Fraction(rng.randint(1, 8), 10), down


def birth_death(stretches, rng):
    up = piecewise([(count, b) for count, b, _ in stretches])
    down = piecewise([(count, a) for count, _, a in stretches], 1)
    lazy = rng.choice([0, 0, Fraction(1, 3)])
    chain = {"kind": "birth-death", "up": up, "down": down, "lazy": str(lazy)}
    if rng.random() < 0.3:
        mirrored = {"up": down.replace("x", "(-x)"), "down": up.replace("x", "(-x)"), "states": ["-inf", 0]}
        chain |= mirrored
    return chain | {"time": rng.choice(["discrete", "continuous"])}, stretches_gap(stretches) * real(1 - Fraction(lazy))


def rough_head(rng):
    return birth_death([*((1, chance(rng), chance(rng)) for _ in range(rng.randint(0, 4))), tail(rng)], rng)


def hidden_bottleneck(rng):
    """One slow edge, often past every truncation."""
    _, up, down = last = tail(rng)
    slow = Fraction(1, 10 ** rng.randint(1, 30))
    return birth_death(
        [(rng.choice([40, 300, 10**8, 10**12, 10**18]), up, down), (1, up * slow, down * slow), last], rng
    )


def metropolis(rng):
    ratios = [Fraction(rng.randint(1, 30), 10) for _ in range(rng.randint(1, 4))] + [Fraction(rng.randint(1, 8), 10)]
    weights = [Fraction(1)]
    for ratio in ratios[:-1]:
        weights.append(weights[-1] * ratio)
    n = len(weights) - 1
    target = f"[{', '.join(map(str, weights))}][x] if x < {n} else {weights[-1]} * ({ratios[-1]})^(x - {n})"
    stretches = [(1, min(Fraction(1), r) / 2, min(Fraction(1), 1 / r) / 2) for r in ratios]
    chain = {"kind": "metropolis", "integers": {"x": [0, "inf"]}, "target": target}
    return chain, stretches_gap([*stretches[:-1], (None, *stretches[-1][1:])])


def linear_rates(rng):
    """Birth, death and immigration: the gap is the death rate less the birth rate."""
    death = Fraction(rng.randint(1, 30), 10)
    birth = death * Fraction(rng.randint(0, 8), 10)
    chain = {
        "kind": "birth-death",
        "time": "continuous",
        "up": f"{birth}*x + {rng.randint(1, 40)}",
        "down": f"{death}*x",
    }
    return chain, real(death - birth)


def star(rng):
    """The first leaf has its own way back."""
    ratio, first, rest = Fraction(1, rng.randint(2, 9)), 2 * chance(rng), 2 * chance(rng)
    chain = {"kind": "star", "weight": f"({ratio})^i", "back": f"{first} if i == 1 else {rest}"}
    w, others, b, c = (real(x) for x in (ratio, ratio**2 / (1 - ratio), first, rest))
    total, product = b + c + w + others, b * c + w * c + others * b
    return chain, min(c, (total - mp.sqrt(total**2 - 4 * product)) / 2)


def independence(rng):
    """Geometric target and proposal: the gap is their least ratio, which is at 0."""
    target, proposal = sorted(Fraction(k, 10) for k in rng.sample(range(1, 8), 2))
    chain = {"kind": "metropolis", "integers": {"x": [0, "inf"]}, "target": f"({target})^x"}
    return chain | {"proposal": {"independent": f"({proposal})^x"}}, real((1 - proposal) / (1 - target))


def two_queues(rng):
    moves, gaps = [], []
    for name in "ij":
        _, up, down = tail(rng)
        moves += [{"to": {name: f"{name} + {by}"}, "rate": str(rate)} for by, rate in ((1, up), (-1, down))]
        gaps.append((mp.sqrt(real(down)) - mp.sqrt(real(up))) ** 2)
    space = {"i": [0, "inf"], "j": [0, "inf"]}
    return {"kind": "moves", "time": "continuous", "integers": space, "moves": moves}, min(gaps)


FAMILIES = [rough_head] * 3 + [hidden_bottleneck, metropolis, linear_rates, star, star, independence, two_queues]
