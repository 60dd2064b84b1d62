"""A chain escapes to infinity if e^-W falls on average wherever W is large.

Let H = e^(level - W), and let LH < 0 wherever W > level. Then min(H, 1) is a bounded supermartingale. By optional
stopping, the chance of ever coming down to {W <= level} from x is at most H(x), which is below 1 if W(x) > level. And a
bounded supermartingale is constant on a recurrent class, so no state with W > level is recurrent.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from mcbound.enclosure.piecewise_sign import negative_point
from mcbound.enclosure.regions import Box
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, add, call, choose, compare, every, substitute
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.region import arrival, is_plain
from mcbound.models.jumps.indexed_moves import first_moves
from mcbound.results import Fact
from mcbound.spec.model import Formula, Move

CLAIM = "e^-W falls on average wherever W is above some level"
STATEMENT = (
    "Let H = exp(level - W), and let LH < 0 wherever W > level, where L is the generator, or P - I. Then each state "
    "with W > level is transient, and from x the chance of ever reaching {W <= level} is at most H(x)."
)


@dataclass(frozen=True)
class Witness:
    """The unchecked claim that LH/H <= -margin wherever W > level."""

    w: Formula
    level: Fraction
    margin: Fraction
    terms: int
    """How many values of a move's index count. The other values must not lower W."""
    most_boxes: int = 4000

    @property
    def h(self) -> Expr:
        """The function H."""
        return call("exp", self.level - self.w.expr)

    @property
    def numbers(self) -> tuple[tuple[str, str], ...]:
        """W and the level."""
        return ("W", self.w.text), ("level", repr(float(self.level)))


def _rise(move: Move, w: Expr) -> Expr:
    return cancel(substitute(w, dict(move.to)) - w)


def relative_change(generator: FormulaGenerator, w: Expr, terms: int) -> Expr:
    """Return LH/H from the first so many values of each index. The rest add nothing above 0, if they do not lower W."""
    moves = [first for move in generator.moves for first in first_moves(move, terms)[0]]
    changes = (
        choose(arrival(generator.space, move, None), move.rate.expr * (call("exp", -_rise(move, w)) - 1), 0)
        for move in moves
    )
    return (1 - generator.lazy) * add(*changes)


def _long_jumps_rise(generator: FormulaGenerator, witness: Witness) -> bool:
    box = generator.box
    for move in generator.moves:
        if index := first_moves(move, witness.terms)[1]:
            wider = Box([*box.names, index.name], [*box.lo, index.low], [*box.hi, index.high])
            made = every([generator.is_state, arrival(generator.space, move, None)])
            if not negative_point(choose(made, _rise(move, witness.w.expr), 0), wider, [0] * len(wider.lo), 500)[0]:
                return False
    return True


@lru_cache(maxsize=8)
def check(generator: FormulaGenerator, witness: Witness) -> tuple[Fact, list[int] | None]:
    """Check the witness, for a generator whose rates are valid. Also return a state at which it was seen to fail."""
    w, box, point = witness.w.expr, generator.box, None
    origin = [int(min(max(0, lo), hi)) for lo, hi in zip(box.lo, box.hi, strict=True)]
    if witness.margin > 0 and witness.terms >= 0 and is_plain(w, box) and _long_jumps_rise(generator, witness):
        above = every([generator.is_state, compare("lt", witness.level, w)])
        fall = choose(above, -relative_change(generator, w, witness.terms) - witness.margin, 0)
        holds, point = negative_point(fall, box, origin, witness.most_boxes)
        if holds:
            return Fact(CLAIM, True, "piece by piece on the whole space"), None
    return Fact(CLAIM, None, "this W was not shown to do so"), point
