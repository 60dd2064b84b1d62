"""Where to put the edges of a grid's cells, for any number of cells."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.formula.expr import PI, Expr, call, nodes
from mcbound.formula.floats import evaluate
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.proposals import Steps
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal

_LEAST_UNITS = 8
_MOST_UNITS = 100


@dataclass(frozen=True, eq=False)
class AxisMesh:
    """One axis, measured in units: a unit is about the distance over which the chain's densities bend."""

    knots: Floats
    units: Floats
    """From the first knot to each."""
    jumps: Floats
    """Places where a formula jumps. Each gets an edge, so that errors stay second order."""

    @property
    def length(self) -> float:
        """The whole axis, in units."""
        return float(self.units[-1])

    def edges(self, count: int, multiple: int = 1) -> Floats:
        """Return the edges of count * multiple cells. Every multiple refines the same `count` cells."""
        jumps = np.unique(self.jumps[(self.knots[0] < self.jumps) & (self.jumps < self.knots[-1])])
        places, rank = np.interp(jumps, self.knots, self.units), np.arange(len(jumps))
        marks = np.maximum.accumulate(np.maximum(np.round(places / self.length * count) - rank, 1)) + rank
        marks = marks[marks < count]
        steps = np.arange(count * multiple + 1) / multiple
        units = np.interp(steps, [0, *marks, count], [0, *places[: len(marks)], self.length])
        return np.unique(np.interp(units, self.units, self.knots))


def meshes(
    chain: PartitionedChain,
    formulas: Iterable[Expr],
    start: Floats | MassPartition | None = None,
    depth: float = math.inf,
    also: Sequence[MassPartition] = (),
) -> list[AxisMesh]:
    """Return a mesh for each axis, over the start and the mass of the target and of `also`, down to a depth."""
    space, moves = chain.space, chain.moves
    partitions = [chain.partition, *also, *([start] if isinstance(start, MassPartition) else [])]
    measured = [_measure(found, depth) for found in partitions]
    window = Boxes.join(*(boxes for boxes, _ in measured)).hull()
    if isinstance(start, np.ndarray):
        margin = 3 * moves.spreads if isinstance(moves, Steps) else window.widths / 8
        margin = np.minimum(margin, window.widths)
        window = Boxes.join(window, Boxes(start - margin + 0 * window.lo, start + margin + 0 * window.lo)).hull()
    low, high = np.maximum(window.lo[0], space.low.hi), np.minimum(window.hi[0], space.high.lo)
    formulas = [*formulas, *(found.density.log for found in partitions)]
    if isinstance(moves, PartitionedProposal):
        formulas.append(moves.density.log)
    elif isinstance(moves, Steps):
        formulas += moves.mean_formulas
    core = Boxes.join(*(found.cells.boxes[found.depths < 14] for found in (chain.partition, *also))).hull()
    result = []
    for k, name in enumerate(space.names):
        marks = [end[:, k] for boxes, _ in measured for end in (boxes.lo, boxes.hi)]
        knots = np.unique(np.clip(np.concatenate([*marks, [low[k], high[k]]]), low[k], high[k]))
        widths = np.diff(knots)
        rates = np.full(len(widths), _LEAST_UNITS / (high[k] - low[k]))
        for boxes, units in measured:
            spans = np.searchsorted(knots, [boxes.lo[:, k], boxes.hi[:, k]]).T
            for (first, last), rate in zip(spans.tolist(), units[:, k] / boxes.widths[:, k], strict=True):
                rates[first:last] = np.maximum(rates[first:last], rate)
        if isinstance(moves, Steps):
            # A walk can do with cells wider than its steps: see grid.py.
            boost = math.inf if moves.means else max(1.0, _MOST_UNITS / len(space) ** 2 / (rates @ widths))
            bulk = (knots[1:] > core.lo[0, k]) & (knots[:-1] < core.hi[0, k])
            wanted = np.where(bulk | bool(moves.means), 1.0, 0.4) / moves.spreads[k]
            rates = np.maximum(rates, np.minimum(wanted, boost * rates))
        if rates.max() * widths.sum() < (1.6 if len(space) == 1 else 2.5) * (rates @ widths):
            rates[:] = rates.max()
        mesh = AxisMesh(knots, np.append(0.0, np.cumsum(rates * widths)), np.empty(0))
        result.append(replace(mesh, jumps=_jumps(formulas, name, mesh.edges(2048), chain.partition.mode[k])))
    return result


def cut_to(
    found: Sequence[AxisMesh], names: Sequence[str], window: Mapping[str, tuple[float, float]]
) -> list[AxisMesh]:
    """Return the meshes, but even ones on the axes whose window the user gave."""
    return [
        AxisMesh(np.array(window[name]), np.array([0.0, mesh.length]), mesh.jumps) if name in window else mesh
        for name, mesh in zip(names, found, strict=True)
    ]


@np.errstate(all="ignore")
def _measure(found: MassPartition, depth: float) -> tuple[Boxes, Floats]:
    """The cells with mass, and the units that each needs on each axis, by differences of the log density."""
    depths = np.maximum(found.cells.total.lo - found.heavy.mass.hi, 0.0)
    boxes, depths = found.heavy.boxes[depths <= depth], depths[depths <= depth]
    middle, units = log_at(found.density, boxes.centres), np.empty_like(boxes.lo)
    for k, axis in enumerate(np.eye(boxes.lo.shape[1])):
        below, above = (log_at(found.density, boxes.centres + side * axis * boxes.widths) for side in (-0.4, 0.4))
        units[:, k] = 2.5 * np.sqrt(np.abs(above - 2 * middle + below)) + np.abs(above - below) / 3.2
    units = np.minimum(np.nan_to_num(units, nan=0.0, posinf=0.0), 8.0)
    return boxes, units / (1 + np.minimum(depths, 20.0)[:, None] / 4)


def _jumps(formulas: list[Expr], name: str, edges: Floats, mode: float) -> Floats:
    """Where thresholds that depend on this coordinate alone change sign, nearest the mode first."""
    found = [np.empty(0)]
    tests = dict.fromkeys(test for e in formulas for test in thresholds(e) if test.variables == {name})
    for test in list(tests)[:16]:
        marks = _separating(test, name, edges, mode)
        positive = evaluate(test, {name: marks}) > 0
        crossed = np.flatnonzero(positive[1:] != positive[:-1])
        crossed = crossed[np.argsort(np.abs(marks[crossed] - mode))[:24]]
        lo, hi = marks[crossed], marks[crossed + 1]
        for _ in range(50 if len(crossed) else 0):
            middle = lo / 2 + hi / 2
            same = (evaluate(test, {name: middle}) > 0) == positive[crossed]
            lo, hi = np.where(same, middle, lo), np.where(same, hi, middle)
        found.append(lo[(lo > edges[1]) & (hi < edges[-2])])
    return np.concatenate(found)


def _separating(test: Expr, name: str, marks: Floats, mode: float) -> Floats:
    """The marks, and more between those where intervals allow two changes of sign that the marks do not show."""
    for _ in range(12):
        positive, values = evaluate(test, {name: marks}) > 0, enclose(test, {name: Interval(marks[:-1], marks[1:])})
        rows = np.flatnonzero((positive[1:] == positive[:-1]) & (values.lo < 0) & (values.hi > 0))
        if not len(rows):
            break
        rows = rows[np.argsort(np.abs(marks[rows] - mode))[:24]]
        marks = np.union1d(marks, np.linspace(marks[rows], marks[rows + 1], 9))
    return marks


def thresholds(e: Expr) -> list[Expr]:
    """Return formulas whose sign changes where e jumps or bends."""
    found = [node.args[0] - node.args[1] for node in nodes(e) if node.op in ("lt", "le")]
    turns = [node.args[0] for node in nodes(e) if node.op == "floor"]
    turns += [node.args[0] / node.args[1] for node in nodes(e) if node.op == "mod"]
    found += [call("sin", PI * turn) for turn in turns]
    return found + [node.args[0] for node in nodes(e) if node.op == "abs"]
