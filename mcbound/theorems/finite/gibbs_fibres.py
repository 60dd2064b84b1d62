"""The gap and beta of a Gibbs sampler, from its chain of fibres."""

from dataclasses import replace

from mcbound.job import Job
from mcbound.models.fibres import fibres_of
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.theorems.finite.beta import from_margin
from mcbound.theorems.finite.inertia_gap import meet, network_bounds

_FIBRES = (
    "A fibre is a set of states that differ only in a given coordinate. Let g be the gap of the chain that "
    "draws a state from its fibre, then one of the d coordinates, and moves to that fibre through the state. "
)
_RANDOM = "It has the random scan's nonzero spectrum, which is positive: gap = 1 - beta = g. "
_PAIR = "A sweep of two projections has beta = 1 - 2g and gap = g (3 - 2g). "
_SWEEP = (
    "What a sweep takes from a function's norm bounds the random scan's Dirichlet form of the result, so "
    "beta^2 <= 1 / (1 + 2g / (d - 1)) and gap >= 1 - beta. "
)


def gibbs_bounds(chain: FiniteChain, job: Job) -> list[Bound]:
    if chain.scan is None or chain.operator is None:
        return []
    count, moving = chain.states.points.shape[1], Interval.of(1 - chain.scan.lazy)
    if count == 1:
        theorem = "With one coordinate, an update is a draw from pi."
        return _bounds(chain, moving, moving, Bound("gap", "a single update", theorem, chain.facts))
    fibres = fibres_of(chain)
    found = network_bounds(fibres.network, None, chain.facts, job) if fibres else []
    if not found:
        return []
    g = meet(found).clip(0.0, 1.0)
    gap, margin, theorem = g, g, _RANDOM
    if chain.scan.systematic and count == 2:
        gap, margin, theorem = g * (3 - 2 * g), 2 * g, _PAIR
    elif chain.scan.systematic:
        growth = 2 * g / float(count - 1)
        least = (growth / (1 + growth + (1 + growth).sqrt())).lo
        gap, margin, theorem = Interval(least, 2.0), Interval(least, 1.0), _SWEEP
    if chain.scan.systematic and chain.scan.lazy:
        # With holding, the norm lies between those of the sweep and of its symmetric part.
        margin = Interval(margin.lo, gap.hi)
    numbers = (("g, at least", float(g.lo)), ("g, at most", float(g.hi)), ("chance to update", float(moving.mid)))
    template = Bound("gap", "the Gibbs fibres", _FIBRES + theorem + found[-1].theorem, chain.facts, numbers=numbers)
    return _bounds(chain, gap * moving, margin * moving, template)


def _bounds(chain: FiniteChain, gap: Interval, margin: Interval, template: Bound) -> list[Bound]:
    bound = replace(template, lower=max(float(gap.lo), 0.0), upper=float(gap.hi))
    if not chain.continuous_time:
        return [bound, *from_margin(margin, template)]
    beta = (-gap.clip(0.0, 2.0)).exp()
    lower = float(beta.lo) if chain.reversible.holds else 0.0
    return [bound, replace(template, quantity="beta", lower=lower, upper=float(beta.hi))]
