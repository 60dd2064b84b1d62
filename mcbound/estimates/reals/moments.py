"""Where an observable's moments come from. The target's own grids may miss a spike in it, or mass far out.

A moment is the mass of the target times a power of the observable's size. So the partition that finds the target's
mass finds it too, and order arithmetic shows when it is infinite.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import McboundError
from mcbound.estimates.reals.extrapolation import Unsettled, extrapolate
from mcbound.formula.expr import Expr, add, call, const
from mcbound.formula.floats import evaluate
from mcbound.hypotheses.reals.refusals import diverges
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.space_ends import ends_of, plain
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Density, Formula
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import MassPartition, partition_mass
from mcbound.truncations.reals.partitioned_chain import PartitionedChain


def log_size(e: Expr, bound: bool = False) -> Expr:
    """Return log |e|, spread so that e may overflow. With `bound` sums are spread too, which gives an upper bound."""
    match e.op:
        case "exp":
            return e.args[0]
        case "mul":
            return add(*(log_size(arg, bound) for arg in e.args))
        case "div":
            return log_size(e.args[0], bound) - log_size(e.args[1])
        case "abs":
            return log_size(e.args[0], bound)
        case "pow":
            return e.args[1] * log_size(e.args[0], bound and (e.args[1].rational or 0) > 0)
        case "add" if bound and len(e.args) <= 8:
            return call("max", *(log_size(arg, True) for arg in e.args)) + call("log", len(e.args))
    return call("log", call("abs", e))


def is_constant(chain: PartitionedChain, e: Expr) -> bool:
    """Return whether a formula is shown to take one value wherever the target may have mass."""
    boxes = chain.partition.cells.boxes[~chain.partition.cells.empty]
    values = enclose(e, chain.space.ranges(boxes.lo, boxes.hi))
    return not e.variables or bool(values.lo.min() == values.hi.max() and chain.partition.beyond == -math.inf)


@dataclass(frozen=True, eq=False)
class Moments:
    """An observable, with a centre and a spread from which its size is measured."""

    chain: PartitionedChain
    formula: Expr
    centre: float
    spread: float

    @staticmethod
    def on(grid: RealGrid, formula: Expr) -> "Moments":
        """Return the moments of a formula about its median on a grid."""
        values = np.nan_to_num(evaluate(formula, grid.chain.space.columns(grid.boxes.centres)) + np.zeros(len(grid)))
        order, pi = np.argsort(values), np.exp(grid.log_pi)
        centre = float(values[order[np.searchsorted(np.cumsum(pi[order]), 0.5)]])
        return Moments(grid.chain, formula, centre, min(float(pi @ np.abs(values - centre)), 1e300))

    def size_at(self, point: Floats) -> float:
        """Return how many spreads the observable is from its centre at a point."""
        value = float(evaluate(self.formula, self.chain.space.columns(point)))
        return abs(value - self.centre) / (self.spread + 1e-300)

    def infinite_signs(self, power: int) -> set[int]:
        """Return the signs that the observable has at the ends towards which this moment is shown to diverge.

        0 stands for a sign that is not known.
        """
        target, strips, signs = self.chain.target, self.chain.partition.strips, set()
        # In the second form the observable can cancel against a factor of the target.
        forms = [log + power * log_size(self.formula) for log in (target.log, plain(target.log))]
        densities = [self._density(log, None) for log in dict.fromkeys(forms)]
        for end in ends_of(self.chain.space):
            if len(rows := np.flatnonzero(np.any([diverges(one, end, strips) for one in densities], axis=0))):
                values = end.enclose(self.formula, end.beyond(strips[rows]))
                signs |= set(np.where(values.lo >= 0, 1, np.where(values.hi <= 0, -1, 0)).tolist())
        return signs

    def weighted(self, power: int) -> MassPartition | Unsettled:
        """Return the partition of the target times a power of the observable's size, if its mass is seen to be finite.

        The size is the hypotenuse of the spread and the distance from the centre, so that it has no zeros.
        """
        centre, floor = const(Fraction(self.centre)), const(Fraction(round(math.log(self.spread + 1e-300))))
        size = call("logaddexp", 2 * call("log", call("abs", self.formula - centre)), 2 * floor) / 2
        # Never the lesser, but it stays finite where the observable overflows.
        most = call("max", log_size(self.formula, True), log_size(centre), floor) + 1
        target = self.chain.target
        try:
            found = partition_mass(
                self._density(target.log + power * call("min", size, most), Formula(target.support, ""))
            )
        except McboundError as refusal:
            return Unsettled(refusal.message.partition(";")[0])
        if not found.contained:
            return Unsettled(f"it gathers from past {found.radius:.2g}, and may be infinite")
        if found.pile is not None:
            return Unsettled(f"it piles up near {self.chain.space.spell(found.pile)}, and may be infinite")
        return found

    def _density(self, log: Expr, where: Formula | None) -> LogDensity:
        return LogDensity(self.chain.space, Density(Formula(log, ""), True), "it", where)


def missed(grids: Sequence[RealGrid], weighted: MassPartition) -> float:
    """Return the share of a weighted partition's mass that ever finer grids get wrong."""
    expected = weighted.log_total - grids[0].chain.partition.log_total
    logs = [
        np.logaddexp.reduce(grid.table_of(weighted.density)[grid.kept] + grid.log_volumes) - grid.log_total
        for grid in grids[-2:]
    ]
    shares = np.exp(np.minimum(np.array(logs) - expected, 10.0)).tolist()
    return abs(extrapolate(shares, [grid.shape[0] for grid in grids[-2:]]).value - 1)
