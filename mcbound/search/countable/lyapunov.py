"""Functions V for the drift theorem, each with -LV/V in a form that interval arithmetic keeps tight."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from mcbound.enclosure.cones import Cells
from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.increments import first_forms_on, increments
from mcbound.enclosure.monomials import CellEncloser
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import derivative, weighted_mean
from mcbound.formula.expr import ONE, Expr, add, call, choose, every, meet, nodes, substitute, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import first_forms, log_of
from mcbound.hypotheses.countable.tails import gains, rates, rays, steps_of
from mcbound.hypotheses.countable.truncation import Truncation
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite
from mcbound.models.lattice import Ranges
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import log_sum_by
from mcbound.search.countable.ridges import Ridge, Span, fit
from mcbound.spec.model import Formula

_HALF = Fraction(1, 2)
_SMOOTH = {"var", "add", "mul", "div", "pow", "exp", "ln"}
_STYLES = ((1.0, False), (0.45, False), (0.45, True))
"""The `share` and `fading` of ridges. Slanted ones may need to keep clear of each other."""


def _lift(shift: Shift) -> Expr:
    """Stands for phi(x + shift)/phi(x) - 1, where phi is the product of the ridges."""
    return var(f"lift {shift}")


@dataclass(frozen=True, eq=False)
class LyapunovFunction:
    walk: LatticeWalk
    text: str
    terms: dict[Shift, Expr]
    """q(x, y) (1 - V(y)/V(x)) for each move."""
    drift: Expr
    steps: dict[Shift, Expr] = field(default_factory=dict)
    """Those of log V, for a V that is a formula."""
    ridges: tuple[Ridge, ...] = ()

    @np.errstate(all="ignore")
    def _lifts(self, span: Span) -> dict[str, Interval]:
        found = {}
        for shift in self.terms if self.ridges else ():
            log = sum((ridge.change(span, shift) for ridge in self.ridges), Interval(0.0))
            found[_lift(shift).value] = iv.select((log.lo == 0) & (log.hi == 0), log, log.expm1())
        return found

    def at(self, points: Floats) -> Encloser:
        """For the terms and the drift at states, one a row."""
        names = self.walk.box.names
        values = {name: Interval(column) for name, column in zip(names, points.T, strict=True)}
        return Encloser(values | self._lifts(lambda weights: Interval(points @ weights)), names)

    def drift_on(self, cells: Cells) -> Interval:
        return CellEncloser(cells, self.walk.box.names, self._lifts(cells.span))(self.drift)


def _total(walk: LatticeWalk, terms: Mapping[Shift, Expr]) -> Expr:
    return add(*(choose(walk.lands(shift), term, 0) for shift, term in terms.items()))


def _of_log(walk: LatticeWalk, log: Expr, text: str) -> LyapunovFunction:
    steps = steps_of(walk, log, list(walk.moves))
    terms = {s: there * (1 - call("exp", steps[s])) for s, (there, _) in rates(walk).items()}
    drift, form = _total(walk, terms), first_forms(log)
    # The drift of a sum is a weighted mean of its parts' drifts.
    if form.op == "logaddexp" and first_forms_on(log, walk.box):
        drift = meet(drift, weighted_mean(*form.args, *(_of_log(walk, part, "").drift for part in form.args)))
    return LyapunovFunction(walk, text, terms, drift, steps)


def given(walk: LatticeWalk, v: Formula) -> LyapunovFunction:
    """The formula is positive at every state."""
    return _of_log(walk, log_of(v.expr, True), v.text)


def exponentials(walk: LatticeWalk, truncated: Truncation) -> Iterator[LyapunovFunction]:
    """A sum with one exponential for each cut face, at about half the rate at which the marginal law falls there.

    It ignores how pi varies along a face, and so serves where that changes too much for a ridge to follow.
    """
    slopes, chain = [], truncated.chain
    for k, (first, last) in enumerate(truncated.ranges):
        marginal = log_sum_by(chain.states.points[:, k].astype(int) - first, chain.log_pi, last - first + 1)
        span = (last - first) // 8
        for side, cut, logs in ((-1, first > walk.box.lo[k], marginal), (1, last < walk.box.hi[k], marginal[::-1])):
            if cut and span:
                slopes.append((walk.box.names[k], side * np.clip((logs[span] - logs[0]) / span / 2, 1e-3, 1.0)))
    for scale in (1.0, 0.6) if slopes else ():
        rounded = [(name, f"{scale * slope:.3g}") for name, slope in slopes]
        v = add(*(call("exp", Fraction(slope) * var(name)) for name, slope in rounded))
        yield given(walk, Formula(v, " + ".join(f"exp({slope}*{name})" for name, slope in rounded)))


def _parts(gain: Expr) -> tuple[Expr, Expr]:
    return call("exp", call("min", gain, 0) / 2), call("exp", -call("max", gain, 0) / 2)


def _psi(gain: Expr) -> Expr:
    """min(1, e^gain) - e^(-|gain|/2), with the gain once in each monotone part: a wide one still gives >= -1/4."""
    up, down = _parts(gain)
    return 1 - down + (up - _HALF) ** 2 - _HALF**2


def _bend(walk: LatticeWalk, shift: Shift) -> Expr | None:
    """The log target's second difference: a constant, or for a smooth one with roots, a second derivative."""
    bend = cancel(gains(walk)[shift] + gains(walk)[opposite(shift)])
    if not bend.variables:
        return bend
    f = curve = first_forms(walk.log_target)
    varying = [node for node in nodes(f) if node.variables]
    if any(x.op not in _SMOOTH for x in varying) or all(x.op != "pow" or x.args[1].integer for x in varying):
        return None
    for _ in range(2):
        curve = add(*(by * derivative(curve, name) for name, by in walk.named(shift).items()))
    along = {name: var(name) + by * call("between", -1, 1) for name, by in walk.named(shift).items()}
    return substitute(call("given", f, curve), along)


def _is_symmetric(walk: LatticeWalk, shift: Shift) -> bool:
    return walk.target is not None and walk.listed(shift) is walk.listed_back(shift)


def _paired(walk: LatticeWalk, shift: Shift) -> list[tuple[Expr, Expr]]:
    """Ways to write the terms of a move and its opposite, where both land, as a square and a small remainder."""
    other = opposite(shift)
    if walk.target is None:
        a, b = ((walk.scale * walk.listed(s)) ** _HALF for s in (shift, other))
        (db,), (da,) = (increments(root, [walk.named(s)], walk.box) for root, s in ((b, shift), (a, other)))
        # Completing the square leaves one rate only, for a valley that curves, as that of 2A <-> B does.
        completed = [
            ((a - b + da / 2) ** 2, -a * (da + db) - da**2 / 4),
            ((a - b - db / 2) ** 2, -b * (da + db) - db**2 / 4),
        ]
        return [((a - b) ** 2, -a * db - b * da), *completed * (sum(map(abs, shift)) > 2)]
    gain, weight = gains(walk)[shift], walk.scale * walk.listed(shift)
    bend = _bend(walk, shift)
    if bend is None or not (_is_symmetric(walk, shift) and walk.listed(shift) is walk.listed(other)):
        return []
    # psi(gain) + psi(-gain) is the square, and the other move's gain is -gain + bend.
    up, down = _parts(call("between", -gain, gains(walk)[other]))
    slope = (up - _HALF**2) ** 2 - _HALF**4 + (down - 1) / 2
    return [(weight * (1 - call("exp", -call("abs", gain) / 2)) ** 2, weight * bend * slope)]


def _sharper_total(walk: LatticeWalk, terms: dict[Shift, Expr]) -> Expr:
    """Opposite moves nearly cancel along a valley, which the plain sum shows only on narrow cells."""
    parts, ways = [], []
    for shift in (s for s in terms if s > opposite(s) or opposite(s) not in terms):
        pair = [s for s in (shift, opposite(shift)) if s in terms]
        plain, both = _total(walk, {s: terms[s] for s in pair}), every(map(walk.lands, pair))
        found = _paired(walk, shift) if len(pair) == 2 else []
        ways.append([(choose(both, square, plain), choose(both, rest, 0)) for square, rest in found])
        parts.append(meet(plain, *(square + rest for square, rest in ways[-1][:1])))
    # With unbounded rates a square of high order hides the sign of the rest, so that is also summed apart.
    forms = (
        square + call("given", ONE, add(rest, *parts[:k], *parts[k + 1 :]))
        for k, options in enumerate(ways)
        for square, rest in options
    )
    return add(*parts) if walk.target else meet(add(*parts), *forms)


class GroundState:
    """V = pi^(-1/2) phi, for which a move's term is q - sqrt(q q') phi(y)/phi(x), with q' the rate back."""

    def __init__(self, walk: LatticeWalk) -> None:
        self.walk, self.links, terms = walk, {}, {}
        for shift, pair in rates(walk).items():
            there, back = (rate**_HALF for rate in pair)
            terms[shift], self.links[shift] = there * (there - back), there * back
            if _is_symmetric(walk, shift):
                gain, weight = gains(walk)[shift], walk.scale * walk.listed(shift)
                terms[shift] = weight * _psi(gain)
                self.links[shift] = weight * call("exp", -call("abs", gain) / 2)
        self.plain = LyapunovFunction(walk, "pi^(-1/2)", terms, _sharper_total(walk, terms))
        lifts = {shift: link * _lift(shift) for shift, link in self.links.items()}
        self.lifted = LyapunovFunction(
            walk, "", {s: terms[s] - lifts[s] for s in terms}, self.plain.drift - _total(walk, lifts)
        )

    def _local(self, points: Floats) -> tuple[Floats, dict[Shift, Floats]]:
        values = dict(zip(self.walk.box.names, points.T, strict=True))

        def at(e: Expr) -> Floats:
            return np.broadcast_to(evaluate(e, values), len(points))

        return at(self.plain.drift), {s: at(choose(self.walk.lands(s), h, 0)) for s, h in self.links.items()}

    def variants(self, ranges: Ranges, cap: float) -> Iterator[LyapunovFunction]:
        """Plain, and then with ridges that aim at a drift of `cap` outside the ranges."""
        yield self.plain
        ways = rays(self.walk)
        for style in _STYLES if any(map(all, ways)) else _STYLES[:1]:
            ridges = tuple(r for g in ways if (r := fit(self.walk, self._local, g, ranges, cap, *style)))
            if ridges:
                beside = ", ".join(f"{len(r.logs)} lines along {list(r.ray)}" for r in ridges)
                text = f"pi^(-1/2), times a fitted constant on each of {beside}"
                yield replace(self.lifted, text=text, ridges=ridges)
