"""Functions V for the drift theorem, each with -LV/V in a form that interval arithmetic keeps tight."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.chains.countable.chain import Countable, Truncated
from mcbound.chains.countable.validity import strictly_positive
from mcbound.chains.countable.walk import Shift, Walk
from mcbound.formula.calculus import log_of, mixture, step
from mcbound.formula.expr import ONE, Expr, add, call, choose, meet, var
from mcbound.formula.floats import evaluate
from mcbound.numerics.logspace import log_sum_by
from mcbound.spec.model import Density

_TRIED = 2


@dataclass(frozen=True, eq=False)
class Lyapunov:
    text: str
    log: Expr
    terms: dict[Shift, Expr]
    """q(x, y) (1 - V(y)/V(x)) for each move."""
    drift: Expr


def _total(walk: Walk, terms: dict[Shift, Expr]) -> Expr:
    return add(*(choose(walk.lands(shift), term, 0) for shift, term in terms.items()))


def _terms(walk: Walk, log: Expr) -> dict[Shift, Expr]:
    return {s: walk.rates(s)[0] * (1 - call("exp", step(log, walk.named(s)))) for s in walk.moves}


def _drift(walk: Walk, log: Expr) -> Expr:
    """For a sum of functions, the drift is a weighted mean of theirs."""
    form = log.args[0] if log.op == "meet" else log
    if form.op != "logaddexp":
        return _total(walk, _terms(walk, log))
    mean = mixture(*form.args, *(_drift(walk, part) for part in form.args))
    return mean if form is log else meet(mean, _total(walk, _terms(walk, log)))


def _from_formula(walk: Walk, v: Expr, text: str) -> Lyapunov:
    log = log_of(v, True)
    return Lyapunov(text, log, _terms(walk, log), _drift(walk, log))


def _ground_state(walk: Walk, log_pi: Expr) -> Lyapunov:
    """V = pi^(-1/2), for which a move's term is q - sqrt(q q'), with q' the rate back."""
    terms = {}
    for shift in walk.moves:
        there, back = (rate ** Fraction(1, 2) for rate in walk.rates(shift))
        terms[shift] = there * (there - back)
        if walk.target and walk.listed(shift) is walk.listed_back(shift):
            # With the target's step D written once in each monotone part, a wide D still gives >= -1/4.
            change = step(log_pi, walk.named(shift))
            uphill, downhill = (
                call("exp", call("min", change, 0) / 2),
                call("exp", -call("max", change, 0) / 2),
            )
            terms[shift] = (
                walk.scale
                * walk.listed(shift)
                * (1 - downhill + (uphill - Fraction(1, 2)) ** 2 - Fraction(1, 4))
            )
    return Lyapunov("pi^(-1/2)", -log_pi / 2, terms, _total(walk, terms))


def _slopes(walk: Walk, truncated: Truncated) -> list[list[tuple[str, float]]]:
    """For each axis, half the rate at which its marginal law falls toward each cut face."""
    found, chain = [], truncated.chain
    for k, (first, last) in enumerate(truncated.ranges):
        marginal = log_sum_by(chain.states.points[:, k].astype(int) - first, chain.log_pi, last - first + 1)
        span = max(1, (last - first) // 8)
        faces = [(-1, marginal[span] - marginal[0])] * (first > walk.box.lo[k]) if last > first else []
        faces += [(1, marginal[-1 - span] - marginal[-1])] * (last < walk.box.hi[k]) if last > first else []
        found.append(
            [(walk.box.names[k], side * min(max(fall / span / 2, 1e-6), 1.0)) for side, fall in faces]
        )
    return [axis for axis in found if axis]


def _exponentials(walk: Walk, groups: list[tuple[tuple[str, float], ...]], scale: float) -> Lyapunov:
    rounded = [[(name, f"{scale * slope:.4g}") for name, slope in group] for group in groups]
    v = add(*(call("exp", add(*(Fraction(slope) * var(name) for name, slope in group))) for group in rounded))
    text = " + ".join(f"exp({' + '.join(f'{slope}*{name}' for name, slope in group)})" for group in rounded)
    return _from_formula(walk, v, text)


def _all(chain: Countable, walk: Walk, truncated: Truncated) -> Iterator[Lyapunov]:
    stationary = getattr(chain.spec.chain, "stationary", None)
    if walk.target:
        yield _ground_state(walk, walk.log_target)
    elif stationary and walk.balances(stationary):
        e = stationary.formula.expr
        yield _ground_state(walk, e if stationary.is_log else log_of(e, True))
    slopes = _slopes(walk, truncated)
    for scale in (1.0, 0.7, 0.4) if slopes else ():
        yield _exponentials(walk, [(face,) for axis in slopes for face in axis], scale)
        if len(slopes) == 2:
            yield _exponentials(walk, list(itertools.product(*slopes)), scale)


@np.errstate(all="ignore")
def _promise(walk: Walk, v: Lyapunov, truncated: Truncated) -> float:
    """The least drift, in floats, just outside the box and along rays from it."""
    points = truncated.chain.states.points[truncated.table.exits > 0].astype(float)
    points = points[:: max(1, len(points) // 2000)]
    first, last = np.array(truncated.ranges, float).T
    centre = np.where(first == walk.box.lo, first, np.where(last == walk.box.hi, last, (first + last) / 2))
    ring = np.concatenate([np.rint(centre + (points - centre) * far) for far in (1.1, 1.5, 3, 30)])
    ring = np.clip(ring, walk.box.lo, walk.box.hi)
    ring = ring[((ring < first) | (ring > last)).any(axis=1)]
    values = evaluate(v.drift, dict(zip(walk.box.names, ring.T, strict=True)))
    return float(np.min(np.nan_to_num(values, nan=np.inf), initial=np.inf))


def candidates(
    chain: Countable, walk: Walk, truncated: Truncated, cap: float, floor: float
) -> Iterator[Lyapunov]:
    """The user's V, then the few whose drift looks best. Any drift past `cap` is as good as another."""
    given = chain.spec.lyapunov
    if given and strictly_positive(Density(given), ONE, walk.box).holds:
        yield _from_formula(walk, given.expr, given.text)
    elif given:
        chain.job.note("`lyapunov` is not used: it was not shown to be positive at every state.")
    scored = []
    for v in _all(chain, walk, truncated):
        if (score := _promise(walk, v, truncated)) > 1.5 * cap:
            yield v
        elif score > floor:
            scored.append((score, v))
    yield from (v for _, v in sorted(scored, key=lambda pair: -pair[0])[:_TRIED])
