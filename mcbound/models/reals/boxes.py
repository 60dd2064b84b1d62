"""The space that a chain lives on, and boxes within it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import Expr
from mcbound.numerics.arrays import EPS, Bools, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.results import State
from mcbound.spec.model import RealAxis

Index = Bools | Ints | slice
_Number = TypeVar("_Number", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Space:
    axes: tuple[RealAxis, ...]

    def __len__(self) -> int:
        return len(self.axes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @cached_property
    def low(self) -> Interval:
        """The lower ends, which need not be floats."""
        return _ends([axis.low for axis in self.axes], -math.inf)

    @cached_property
    def high(self) -> Interval:
        return _ends([axis.high for axis in self.axes], math.inf)

    @cached_property
    def unbounded(self) -> Bools:
        return np.asarray(np.isinf(self.low.lo) | np.isinf(self.high.hi))

    def columns(self, points: Floats) -> dict[str, Floats]:
        """By name, the coordinates that run along the last axis of `points`."""
        return {name: points[..., k] for k, name in enumerate(self.names)}

    def ranges(self, lo: Floats, hi: Floats) -> dict[str, Interval]:
        same = lo is hi
        return {name: Interval(lo[..., k], None if same else hi[..., k]) for k, name in enumerate(self.names)}

    def clip(self, points: Floats) -> Floats:
        """Return the nearest points that are surely in the space."""
        return np.clip(points, self.low.hi, self.high.lo)

    def show(self, point: Floats) -> State:
        return float(point[0]) if len(self) == 1 else point.tolist()

    def spell(self, point: Floats) -> str:
        return ", ".join(f"{name} = {value:.8g}" for name, value in zip(self.names, point, strict=True))

    def spell_box(self, box: "Boxes") -> str:
        """Return the ranges of one box, in words."""
        ranges = zip(self.names, box.lo[0], box.hi[0], strict=True)
        return ", ".join(f"{name} in [{lo:.8g}, {hi:.8g}]" for name, lo, hi in ranges)


def _ends(ends: list[Expr | None], missing: float) -> Interval:
    found = [Interval(missing) if end is None else interval(exact(end)) for end in ends]
    return Interval([end.lo for end in found], [end.hi for end in found])


@dataclass(frozen=True, eq=False)
class Boxes:
    """One row a box, one column a coordinate."""

    lo: Floats
    hi: Floats

    @staticmethod
    def grid(edges: list[Floats]) -> "Boxes":
        return Boxes(product([axis[:-1] for axis in edges]), product([axis[1:] for axis in edges]))

    @staticmethod
    def join(*parts: "Boxes") -> "Boxes":
        return Boxes(np.concatenate([p.lo for p in parts]), np.concatenate([p.hi for p in parts]))

    def __len__(self) -> int:
        return len(self.lo)

    def __getitem__(self, index: Index) -> "Boxes":
        return Boxes(self.lo[index], self.hi[index])

    @cached_property
    def widths(self) -> Floats:
        return self.hi - self.lo

    @cached_property
    def centres(self) -> Floats:
        return self.lo / 2 + self.hi / 2

    @property
    def log_volumes(self) -> Interval:
        return (Interval(self.hi) - self.lo).log().sum(axis=1)

    @property
    def most_pieces(self) -> Floats:
        """How finely the floats let each side be cut."""
        return np.maximum(self.widths / (16 * EPS * np.maximum(-self.lo, self.hi) + 1e-290), 1.0)

    def hull(self) -> "Boxes":
        return Boxes(self.lo.min(axis=0, keepdims=True), self.hi.max(axis=0, keepdims=True))

    def split(self, counts: Floats | Ints | int) -> tuple["Boxes", Ints]:
        """Cut each side into so many equal pieces. Returns the pieces, and the box that each came from."""
        pieces = np.clip(counts, 1, self.most_pieces).astype(np.int64)
        totals = pieces.prod(axis=1)
        parents = np.repeat(np.arange(len(self)), totals)
        rank = np.arange(len(parents)) - (np.cumsum(totals) - totals)[parents]
        whole, pieces = self[parents], pieces[parents]
        place = rank[:, None] // (np.cumprod(pieces, axis=1) // pieces) % pieces
        lo, hi = (whole.lo + whole.widths * (k / pieces) for k in (place, place + 1))
        return Boxes(lo, np.where(place + 1 == pieces, whole.hi, hi)), parents


def subdivided(edges: Floats, multiple: int) -> Floats:
    """Return the edges with each cell cut into so many equal parts."""
    return np.interp(np.arange((len(edges) - 1) * multiple + 1) / multiple, np.arange(len(edges)), edges)


def product(axes: list[NDArray[_Number]]) -> NDArray[_Number]:
    """Every combination of the values, as rows in lexicographic order."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
