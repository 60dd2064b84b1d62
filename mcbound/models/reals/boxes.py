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
    """A product of one or two ranges of reals."""

    axes: tuple[RealAxis, ...]

    def __len__(self) -> int:
        return len(self.axes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the coordinates."""
        return tuple(axis.name for axis in self.axes)

    @cached_property
    def low(self) -> Interval:
        """The lower ends, which need not be floats."""
        return _ends([axis.low for axis in self.axes], -math.inf)

    @cached_property
    def high(self) -> Interval:
        """The upper ends."""
        return _ends([axis.high for axis in self.axes], math.inf)

    @cached_property
    def unbounded(self) -> Bools:
        """For each coordinate, whether its range is infinite."""
        return np.asarray(np.isinf(self.low.lo) | np.isinf(self.high.hi))

    def columns(self, points: Floats) -> dict[str, Floats]:
        """Return by name the coordinates that run along the last axis of `points`."""
        return {name: points[..., k] for k, name in enumerate(self.names)}

    def ranges(self, lo: Floats, hi: Floats) -> dict[str, Interval]:
        """Return by name the intervals whose ends run along the last axis of `lo` and `hi`."""
        same = lo is hi
        return {name: Interval(lo[..., k], None if same else hi[..., k]) for k, name in enumerate(self.names)}

    def clip(self, points: Floats) -> Floats:
        """Return the nearest points that are surely in the space."""
        return np.clip(points, self.low.hi, self.high.lo)

    def holds(self, boxes: "Boxes") -> bool:
        """Return whether these are bounded boxes of positive volume in the space, with its ends rounded outward."""
        if not (boxes.lo.shape == boxes.hi.shape and boxes.lo.shape[1:] == (len(self),)):
            return False
        proper = (boxes.lo < boxes.hi) & np.isfinite(boxes.lo) & np.isfinite(boxes.hi)
        if not (proper & (boxes.lo >= self.low.lo) & (boxes.hi <= self.high.hi)).all():
            return False
        return bool((self.clip(boxes.centres) == boxes.centres).all())

    def show(self, point: Floats) -> State:
        """Return a point as users write it."""
        return float(point[0]) if len(self) == 1 else point.tolist()

    def spell(self, point: Floats) -> str:
        """Return a point in words."""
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
    """A list of boxes, with one row a box and one column a coordinate."""

    lo: Floats
    hi: Floats

    @staticmethod
    def grid(edges: list[Floats]) -> "Boxes":
        """Return the cells between these edges on each axis."""
        return Boxes(product([axis[:-1] for axis in edges]), product([axis[1:] for axis in edges]))

    @staticmethod
    def join(*parts: "Boxes") -> "Boxes":
        """Return several lists as one."""
        return Boxes(np.concatenate([p.lo for p in parts]), np.concatenate([p.hi for p in parts]))

    def __len__(self) -> int:
        return len(self.lo)

    def __getitem__(self, index: Index) -> "Boxes":
        return Boxes(self.lo[index], self.hi[index])

    @cached_property
    def widths(self) -> Floats:
        """The length of each side."""
        return self.hi - self.lo

    @cached_property
    def centres(self) -> Floats:
        """The middle of each box."""
        return self.lo / 2 + self.hi / 2

    @property
    def log_volumes(self) -> Interval:
        """The log of each box's volume."""
        return (Interval(self.hi) - self.lo).log().sum(axis=1)

    @property
    def most_pieces(self) -> Floats:
        """How finely the floats let each side be cut."""
        return np.maximum(self.widths / (16 * EPS * np.maximum(-self.lo, self.hi) + 1e-290), 1.0)

    def hull(self) -> "Boxes":
        """Return the least box that holds them all."""
        return Boxes(self.lo.min(axis=0, keepdims=True), self.hi.max(axis=0, keepdims=True))

    def listed(self, name: str) -> tuple[tuple[str, Floats], ...]:
        """Return the boxes as a named array for --explain, or nothing if there are none."""
        return ((f"{name}, by lower and upper corner", np.stack([self.lo, self.hi], axis=1)),) if len(self) else ()

    def same_region(self, other: "Boxes") -> bool:
        """Return whether two lists of boxes cover each point equally often, but for their faces. The test is exact.

        The indicator of a box is a signed sum of those of the orthants at its corners. Indicators of different
        orthants are linearly independent, so the two lists agree just when their signed corners cancel.
        """
        both, sides = Boxes.join(self, other), product([np.array([False, True])] * self.lo.shape[1])
        corners = np.where(sides[:, None], both.hi, both.lo).reshape(-1, sides.shape[1])
        signs = np.outer((-1) ** sides.sum(axis=1), np.repeat([1, -1], [len(self), len(other)])).ravel()
        order = np.lexsort(corners.T)
        last_of_its_kind = (corners[order[1:]] != corners[order[:-1]]).any(axis=1)
        return bool((both.lo < both.hi).all() and not np.cumsum(signs[order])[:-1][last_of_its_kind].any())

    def split(self, counts: Floats | Ints | int) -> tuple["Boxes", Ints]:
        """Return the pieces from cutting each side into so many equal parts, and the box that each came from."""
        pieces = np.clip(counts, 1, self.most_pieces).astype(np.int64)
        totals = pieces.prod(axis=1)
        parents = np.repeat(np.arange(len(self)), totals)
        rank = np.arange(len(parents)) - (np.cumsum(totals) - totals)[parents]
        whole, pieces = self[parents], pieces[parents]
        place = rank[:, None] // (np.cumprod(pieces, axis=1) // pieces) % pieces
        lo, hi = (whole.lo + whole.widths * (k / pieces) for k in (place, place + 1))
        return Boxes(lo, np.where(place + 1 == pieces, whole.hi, hi)), parents


def product(axes: list[NDArray[_Number]]) -> NDArray[_Number]:
    """Return every combination of the values, as rows in lexicographic order."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
