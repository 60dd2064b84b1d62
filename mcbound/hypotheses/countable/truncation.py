"""Any countable chain cut to a given box, with the moves out of the box suppressed. Nothing here chooses a box."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from mcbound.errors import LimitError, NoStationaryLaw
from mcbound.hypotheses.assemble import assemble
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation, reversible_box
from mcbound.hypotheses.irreducible import classes
from mcbound.hypotheses.restrict import reducible
from mcbound.hypotheses.stationary import verify_stationary
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.countable.axis_weights import product_outside
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import holds_ranges
from mcbound.models.finite_chain import Exterior
from mcbound.models.lattice import Ranges
from mcbound.models.starting_law import start_point, start_row
from mcbound.models.tabulate import tabulate
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Bools
from mcbound.numerics.interval import Interval

_BUILT: WeakKeyDictionary[CountableChain, dict[object, Truncation]] = WeakKeyDictionary()


def truncate(
    chain: CountableChain, facts: Facts, ranges: Ranges, job: Job, log_proposals: Interval | None = None
) -> Truncation:
    """The truncation to a box. An independence sampler also needs the log of its proposal's sum.

    Raises LimitError unless the ranges are a box within the space, on which two or more states communicate.
    """
    if not holds_ranges(chain.space, ranges):
        raise LimitError("a truncation is not a box of the chain's states", chain.spec.location)
    built, key = _BUILT.setdefault(chain, {}), (*map(tuple, ranges), facts.reversible.holds)
    if key not in built:
        job.stage(f"the truncation to {', '.join(f'{lo}..{hi}' for lo, hi in ranges)}")
        found = reversible_box(chain, facts, ranges, job)
        transitions = found.transitions if found else tabulate(chain.spec, ranges, job, log_proposals)
        longest_step = max(abs(by) for shift in chain.walk.moves for by in shift) if chain.walk else math.inf
        verify_stationary(chain.spec, transitions, _interior(chain, transitions, ranges, longest_step))
        built[key] = found or _on_main_class(chain, facts, transitions, ranges, job)
    return built[key]


def _on_main_class(
    chain: CountableChain, facts: Facts, transitions: Transitions, ranges: Ranges, job: Job
) -> Truncation:
    keep = _main_class(chain, transitions, ranges, job)
    transitions = transitions if keep is None else transitions.restricted(keep)
    if len(transitions.states) < 2:
        raise LimitError("a truncation holds no two states that communicate; give a larger one", chain.spec.location)
    return Truncation(
        ranges, transitions, assemble(chain.spec, transitions, stationary_witness, job, facts.reversible), keep is None
    )


def _interior(chain: CountableChain, transitions: Transitions, ranges: Ranges, depth: float | list[float]) -> Bools:
    """The states at least so deep inside every cut face."""
    lo, hi = np.array(ranges, float).T
    axes, points = chain.space.axes, transitions.states.points
    lo = np.where(lo > [axis.low for axis in axes], lo + depth, lo)
    hi = np.where(hi < [axis.high for axis in axes], hi - depth, hi)
    return np.asarray(((points >= lo) & (points <= hi)).all(axis=1))


def _main_class(chain: CountableChain, transitions: Transitions, ranges: Ranges, job: Job) -> Bools | None:
    """The class to keep, if a cut strands states near it. States stranded deep inside show a reducible chain."""
    spec, found = chain.spec, classes(transitions)
    if len(found) == 1:
        return None
    main = found.sizes.argmax()
    if spec.restrict == "start" and all(
        lo <= x <= hi for x, (lo, hi) in zip(start_point(spec) or (), ranges, strict=False)
    ):
        main = found.labels[start_row(spec, transitions.states)]
    ends = zip(chain.space.axes, ranges, strict=True)
    depths = [(0.6 if lo == axis.low or hi == axis.high else 0.4) * (hi - lo) for axis, (lo, hi) in ends]
    deep = _interior(chain, transitions, ranges, depths)
    apart = found.closed.any() or (len(deep) > 100 and np.any(deep & (found.labels != main)))
    if apart and spec.restrict in (None, "connected"):
        error = reducible(spec, transitions)
        raise NoStationaryLaw(error.message, error.location)
    if apart:
        job.note("The chain is reducible. This report is for one class, as far as truncations show it.")
    return np.asarray(found.labels == main)


def exterior_of(
    chain: CountableChain, facts: Facts, truncation: Truncation, mass: float | None = None
) -> Exterior | None:
    """What a truncation leaves out, if that can be bounded. `mass` bounds pi outside it, where pi is no product."""
    ranges, exits, used = truncation.ranges, truncation.transitions.exits, facts.with_reversibility
    if not truncation.complete or not all(fact.holds for fact in used) or chain.spec.kind == "gibbs":
        return None
    if chain.star:
        ranges = [(1, ranges[0][1])]
        exits = np.where(np.arange(len(exits)) == 0, chain.star.weight_past(ranges[0][1]), 0)
    mass = product_outside(chain.axis_weights, ranges) if mass is None else mass
    return Exterior(exits, mass, used) if mass < 1 and np.isfinite(exits).all() else None
