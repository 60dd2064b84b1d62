"""Where to truncate a countable chain: around every mode and threshold, with margins that hold the mass."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.enclosure.extent import vanishes
from mcbound.enclosure.thresholds import slanted_thresholds, thresholds, turning_tests
from mcbound.errors import LimitError
from mcbound.formula.expr import Expr
from mcbound.hypotheses.countable.irreducibility import irreducible
from mcbound.hypotheses.countable.largest_class import none_larger, two_way_beyond
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.countable.valid import valid, valid_density
from mcbound.hypotheses.restrict import chosen_class, note_class
from mcbound.job import Job
from mcbound.models.countable.axis_weights import LONGEST, AxisWeights
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import box_of, origin_of, trimmed
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.lattice import Ranges, axis_size, count_states, whole_ranges
from mcbound.models.starting_law import start_point
from mcbound.models.tabulate import tabulate
from mcbound.models.transitions import Transitions
from mcbound.numerics.logspace import log_sum
from mcbound.spec.model import Density, Lattice, lattice_of
from mcbound.truncations.attractors import attractors
from mcbound.truncations.truncator import Truncator, log_proposal_sum
from mcbound.truncations.windows import margins_around, mode_range, window_around

NATS = 20.0
"""How far pi falls within a margin."""

_SMALL_AXIS = 12
_SEARCHED = 40_000
_MOST_STATES = {1: LONGEST // 2, 2: 300_000}
_MOST_STATES_ABOVE = 60_000


@dataclass(frozen=True)
class Placement:
    """A core that every truncation holds, and the margins below and above it on each axis."""

    space: Lattice
    core: Ranges
    margins: tuple[tuple[int, int], ...]
    unseen: tuple[str, ...] = ()
    """What lies too far off to include, so that truncations may mislead."""

    def ranges(self, factor: float = 1.0) -> Ranges:
        """The core with this multiple of its margins. A short axis is taken whole."""
        found = []
        for axis, (first, last), (below, above) in zip(self.space.axes, self.core, self.margins, strict=True):
            whole = axis.values is not None or axis_size(axis) <= _SMALL_AXIS
            ends = (
                (-math.inf, math.inf)
                if whole
                else (first - math.ceil(factor * below), last + math.ceil(factor * above))
            )
            found.append((int(max(axis.low, ends[0])), int(min(axis.high, ends[1]))))
        return found

    def window(self, weights: AxisWeights, axis: int, factor: float) -> tuple[int, int]:
        """The same on one axis, taken on to a finite end that is not far off, which spares bounding a tail."""
        below, above = self.margins[axis]
        first, last = window_around(weights, self.core[axis], (factor * below, factor * above))
        near = max(last - first, 3000)
        first = int(weights.low) if first - weights.low <= near else first
        return first, int(weights.high) if weights.high - last <= near else last

    def size(self, factor: float = 1.0) -> int:
        """The number of points in those ranges."""
        pairs = zip(self.space.axes, self.ranges(factor), strict=True)
        return math.prod(len(axis.values) if axis.values else last - first + 1 for axis, (first, last) in pairs)

    def including(self, ranges: Ranges) -> "Placement":
        """A placement whose core holds this box too."""
        core = [(min(a, c), max(b, d)) for (a, b), (c, d) in zip(self.core, ranges, strict=True)]
        return replace(self, core=core)

    def including_on(self, axis: int, x: int) -> "Placement":
        """A placement whose core reaches x on one axis."""
        return self.including([(x, x) if k == axis else ends for k, ends in enumerate(self.core)])


def most_states(chain: CountableChain, job: Job) -> float:
    """The number of states in the largest truncation to try."""
    wide = sum(axis_size(axis) > _SMALL_AXIS for axis in chain.space.axes)
    if any(move.over for move in chain.moves):  # Jumps of every length fill the matrix.
        return job.effort * (2000 if wide <= 1 else 20_000)
    dense = chain.spec.kind == "gibbs" or chain.proposal is not None
    return job.effort * (_MOST_STATES_ABOVE if dense else _MOST_STATES.get(wide, _MOST_STATES_ABOVE))


def user_ranges(chain: CountableChain, size: int) -> Ranges:
    """The ranges that keep each unbounded coordinate within `size` of their finite end, or of 0."""
    found = []
    for written, axis in zip(lattice_of(chain.written).axes, chain.space.axes, strict=True):
        centre = next((end for end in (written.low, written.high) if math.isfinite(end)), 0)
        reach = math.inf if math.isfinite(written.high - written.low) else size
        low = int(min(max(axis.low, centre - reach), axis.high))
        found.append((low, int(max(low, min(axis.high, centre + reach)))))
    return found


def _widen(placement: Placement, wider: Placement, what: str, most: float) -> Placement:
    return (
        wider if wider.size() <= max(most, placement.size()) else replace(placement, unseen=(*placement.unseen, what))
    )


def _formulas_of(chain: CountableChain) -> list[Expr]:
    """Every formula on which the moves depend."""
    found = [move.rate for move in chain.moves] + [d.formula for d in (chain.target, chain.proposal) if d]
    found += [chain.star.spec.weight, chain.star.spec.back] if chain.star else []
    found += [chain.space.where] if chain.space.where else []
    return [formula.expr for formula in found] + [to for move in chain.moves for _, to in move.to]


def _with_thresholds(chain: CountableChain, placement: Placement, most: float) -> Placement:
    box, centre = box_of(chain.space), [first for first, _ in placement.core]
    formulas = _formulas_of(chain)
    # On a birth-death chain the modes are listed, and the proof finds any bottleneck.
    formulas += [] if chain.factors else [test for formula in formulas for test in turning_tests(formula)]
    for k, name in enumerate(box.names):
        marks = {x for formula in formulas for x in thresholds(formula, box, k)}
        for x in sorted(marks, key=lambda x: abs(x - placement.core[k][0])):
            placement = _widen(
                placement, placement.including_on(k, x), f"a formula changes branch or turns at {name} = {x}", most
            )
    points = {point for formula in formulas for point in slanted_thresholds(formula, box, centre)}
    for point in sorted(points, key=lambda point: math.dist(point, centre)):
        wider = placement.including([(x, x) for x in point])
        placement = _widen(placement, wider, f"a formula changes branch or turns at {list(point)}", most)
    return placement


def _even(margin: int) -> int:
    """So that half of it is whole: extrapolation needs the windows in exact proportion."""
    return margin + margin % 2


def _from_weights(chain: CountableChain, most: float) -> Placement:
    def around(placement: Placement) -> Placement:
        found = (
            margins_around(weights, core, NATS)
            for weights, core in zip(chain.axis_weights, placement.core, strict=True)
        )
        return replace(placement, margins=tuple((_even(below), _even(above)) for below, above in found))

    nearest = [(x, x) for weights in chain.axis_weights for x in [min(mode_range(weights), key=abs)]]
    placement = Placement(chain.space, nearest, ((8, 8),) * len(nearest))
    for k, weights in enumerate(chain.axis_weights):
        far = max(mode_range(weights), key=abs)
        placement = _widen(
            placement, placement.including_on(k, far), f"pi may have another mode at {weights.name} = {far}", most / 2
        )
        if max(weights.last_mode, weights.mirrored.last_mode) == math.inf:
            placement = replace(
                placement, unseen=(*placement.unseen, f"the modes along {weights.name} could not be listed")
            )
    placement = around(_with_thresholds(chain, placement, most))
    while placement.size(0.5) > most and max(map(max, placement.margins)) > 2:
        halved = tuple((_even(below // 2), _even(above // 2)) for below, above in placement.margins)
        placement = replace(placement, margins=halved, unseen=("its mass is spread over too many states",))
    return placement.including_on(0, 0) if chain.star else placement


def _heavy_faces(chain: CountableChain, truncation: Truncation) -> np.ndarray:
    """The log mass on each cut face, one row an axis."""
    found, finite = np.full((len(truncation.ranges), 2), -np.inf), truncation.chain
    for k, (axis, ends) in enumerate(zip(chain.space.axes, truncation.ranges, strict=True)):
        for side, limit in enumerate((axis.low, axis.high)):
            if ends[side] != limit:
                found[k, side] = log_sum(
                    finite.log_pi[np.abs(finite.states.points[:, k].astype(int) - ends[side]) <= 1]
                )
    return found


def _by_growth(truncator: Truncator, most: float) -> Placement:
    """Widen each face that still carries mass."""
    chain = truncator.chain
    axes, start = chain.space.axes, start_point(chain.spec)
    peaks = (
        [start]
        if start and chain.spec.restrict == "start"
        else attractors(chain.space, chain.target, chain.moves).tolist()
    )
    many = len(axes) > 2
    shifts = list(chain.walk.moves) if chain.walk else []
    first = [max([4 if many else 8, *(2 * abs(shift[k]) for shift in shifts)]) for k in range(len(axes))]
    placement = Placement(chain.space, [(x, x) for x in peaks[0]], tuple(zip(first, first, strict=True)))
    for peak in peaks[1:]:
        placement = _widen(
            placement, placement.including([(x, x) for x in peak]), f"it may also settle near {peak}", most / 8
        )
    placement = _with_thresholds(chain, placement, most / 4)
    while True:
        faces = _heavy_faces(chain, truncator.truncate(placement.ranges()))
        heavy = faces > -NATS * (0.5 if many else 0.8)
        grown = np.where(
            heavy, np.array(placement.margins) * np.where((faces > -NATS / 3) & (not many), 2, 1.5), placement.margins
        )
        wider = replace(placement, margins=tuple((_even(int(a)), _even(int(b))) for a, b in grown))
        if not heavy.any():
            return placement
        if wider.size() > most / (1 if many else 4):
            break
        placement = wider
    if faces.max() > math.log(0.01 / max(map(max, placement.margins))) and not truncator.facts.law.holds:
        raise LimitError(
            f"no stationary law was found: a truncation of {placement.size():,} states still has mass at its edge, "
            "so the chain may be transient or null recurrent; check its drift, bound the ranges, or raise --effort",
            chain.spec.location,
        )
    return replace(placement, unseen=(*placement.unseen, "its mass is spread over too many states"))


def place_truncations(truncator: Truncator) -> Placement:
    """Where the chain's truncations should lie."""
    truncator.job.stage("finding the mass")
    chain, most = truncator.chain, most_states(truncator.chain, truncator.job)
    return _from_weights(chain, most) if chain.axis_weights else _by_growth(truncator, most)


def around_mass(chain: CountableChain, listed: FiniteChain) -> Placement:
    """A placement whose margins reach to the rim of some listed states that hold the mass."""
    points = listed.states.points
    heavy = points[listed.log_pi >= listed.log_pi.max() - NATS / 4]
    core = list(zip(heavy.min(axis=0).tolist(), heavy.max(axis=0).tolist(), strict=True))
    margins = zip(heavy.min(axis=0) - points.min(axis=0), points.max(axis=0) - heavy.max(axis=0), strict=True)
    return Placement(chain.space, core, tuple((_even(int(a) + 2), _even(int(b) + 2)) for a, b in margins))


def _class_search_limit(chain: CountableChain, placement: Placement, job: Job) -> float:
    """The states in the widest truncation to search for a closed class: past where any formula switches or is 0."""
    box = box_of(chain.space)
    for k in range(len(box.names)):
        for formula in _formulas_of(chain):
            for x in thresholds(formula, box, k) | thresholds(vanishes(formula), box, k):
                placement = placement.including_on(k, x)
    reach = max(last - first for first, last in placement.core)
    return min(4 * most_states(chain, job), max(_SEARCHED * job.effort, placement.size(2 * reach + 2)))


def finite_table(chain: CountableChain, job: Job) -> Transitions | None:
    """The chain's table, if trimming has left it finite or `restrict` picks a finite class."""
    if count_states(chain.space) < math.inf:
        if chain.target:  # It must have a value on the ends that were trimmed, too.
            valid_density(chain.target, lattice_of(chain.written))
        return tabulate(chain.spec, None, job, log_proposal_sum(chain, job))
    start, restrict = start_point(chain.spec), chain.spec.restrict
    line = chain.walk if restrict and chain.walk and chain.walk.is_line else None
    # The centre of a star that trimming has left infinite has a way to leaves past every truncation.
    if restrict == "connected" or chain.star or not (line or restrict == "start"):
        return None
    valid(chain)  # The formulas must be valid beyond the class, too.
    if irreducible(chain).holds:
        return None
    core = [(x, x) for x in start or origin_of(chain.space).values()]
    if restrict == "start" and chain.spec.start and (weight := chain.spec.start.weight):
        if count_states(support := trimmed(chain.space, Density(weight))) == math.inf:
            return None  # No finite class holds all of the start.
        core = list(whole_ranges(support))
    placement, factor = Placement(chain.space, core, ((2, 2),) * len(core)), 1
    most, log_proposals = _class_search_limit(chain, placement, job), log_proposal_sum(chain, job)
    while placement.size(factor) <= most:
        table = tabulate(chain.spec, placement.ranges(factor), job, log_proposals)
        keep = chosen_class(chain.spec, table)
        if keep is not None and (restrict == "start" or (line and none_larger(line, table))):
            note_class(keep, job)
            return table.restricted(keep)
        if line and two_way_beyond(line, table):
            break  # Nothing further out ends a class.
        factor *= 2
    return None
