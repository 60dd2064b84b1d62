"""Find a linear W that rises on average wherever it is large, such as the workload of an overloaded queue."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mcbound.formula.expr import Expr, add, var
from mcbound.job import Job
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.jumps.indexed_moves import first_moves
from mcbound.numerics.arrays import Bools, Floats
from mcbound.search.countable.margin_program import decimal, normalised, widest_margin
from mcbound.search.countable.sample_states import Frame, sample_states
from mcbound.spec.model import Formula
from mcbound.theorems.countable import transience

_MOST_WAYS = 40


@dataclass(frozen=True)
class Escape:
    """A checked witness, and a state that it shows to be transient."""

    witness: transience.Witness
    state: list[int]
    direction: str
    """The coordinates in W, in round proportions."""


def find_escape(generator: FormulaGenerator, job: Job) -> Escape | None:
    """Return a proof that a chain with valid rates is transient far out, if one is found."""
    job.stage("a way out to infinity")
    box = generator.box
    frame = Frame(generator, tuple(map(int, np.clip(0, box.lo, box.hi))), np.ones(len(box.names)))
    samples = sample_states(frame, [])
    for terms in (30, 300)[: 1 + any(move.over for move in generator.moves)]:
        heads = replace(generator, moves=tuple(one for move in generator.moves for one in first_moves(move, terms)[0]))
        basis = [*((var(name), name) for name in box.names), *frame.phases]
        rises = np.column_stack([frame.at((heads.apply(e) or [e])[0], samples) for e, _ in basis])
        for signs in itertools.islice(_ways(generator), _MOST_WAYS):
            used = np.append(signs != 0, np.ones(len(frame.phases), dtype=bool))
            is_far = samples @ signs >= (samples @ signs).max(initial=0.0) / 16
            rows = -normalised(rises[is_far][:, used])
            lower, upper = (
                np.append(end(signs, 0), [by] * len(frame.phases))[used]
                for end, by in ((np.minimum, -1e4), (np.maximum, 1e4))
            )
            x, margin = widest_margin(rows, np.ones(len(rows)), lower, upper)
            parts = [part for part, is_used in zip(basis, used, strict=True) if is_used]
            if margin > 0 and (found := _scaled(frame, samples, is_far, parts, x, margin, terms)):
                return found
    return None


def _ways(generator: FormulaGenerator) -> Iterator[Floats]:
    """The signs that W's coefficients may take, with the fewest coordinates first."""
    box = generator.box
    options = [[1] * (hi == np.inf) + [-1] * (lo == -np.inf) for lo, hi in zip(box.lo, box.hi, strict=True)]
    endless = [k for k, signs in enumerate(options) if signs]
    for count in dict.fromkeys([1, len(endless), *range(2, len(endless))]):
        for axes in itertools.combinations(endless, count):
            for signs in itertools.product(*(options[k] for k in axes)):
                yield np.asarray(np.bincount(axes, signs, len(options)), dtype=float)


def _scaled(
    frame: Frame, samples: Floats, is_far: Bools, parts: list[tuple[Expr, str]], x: Floats, margin: float, terms: int
) -> Escape | None:
    """A large multiple of W for which e^-W falls far out, with the lowest level that the check allows."""
    digits, generator = 3 + int(-np.log10(margin)), frame.generator

    def formula(scale: float) -> Formula:
        kept = [(decimal(scale * value, digits), *part) for value, part in zip(x.tolist(), parts, strict=True) if value]
        text = " + ".join(f"{float(c)!r}*{words}" for c, _, words in kept)
        return Formula(add(*(c * e for c, e, _ in kept)), text.replace("+ -", "- "))

    def fall(w: Formula) -> Floats:
        return -frame.at(transience.relative_change(generator, w.expr, terms), samples)

    scale = next((s for s in 4 * 0.5 ** np.arange(40) if np.all(fall(formula(s))[is_far] > 0)), None)
    if scale is None:
        return None
    w = formula(scale * 0.7)
    falls, heights = fall(w), frame.at(w.expr, samples)
    least = falls[is_far].min() / 8
    level = heights[~(falls > 1e-9 * least)].max(initial=heights.min() - 1)
    for _ in range(6):
        above = np.flatnonzero(heights > level + 0.01 * abs(level) + 1e-9)
        if not (len(above) and least > 0):
            return None
        rounded = Fraction(0) if level == 0 else decimal(level + 0.005 * abs(level), 4)
        witness = transience.Witness(w, rounded, decimal(min(least, falls[above].min() / 2)), terms)
        fact, point = transience.check(generator, witness)
        if fact.holds:
            return Escape(
                witness, list(map(int, samples[above[frame.distance(samples[above]).argmin()]])), _rounded(parts, x)
            )
        if point is None:
            return None
        level = 1.3 * max(abs(level), frame.at(w.expr, np.array([point], dtype=float))[0])
    return None


def _rounded(parts: list[tuple[Expr, str]], x: Floats) -> str:
    pairs = [(value, name) for value, (e, name) in zip(x.tolist(), parts, strict=True) if e.op == "var" and value]
    top = max(abs(value) for value, _ in pairs)
    text = " + ".join(f"{value / top:.2g}*{name}" for value, name in pairs)
    return re.sub(r"(?<![\d.e])1\*", "", text).replace("+ -", "- ")
