"""Whether a birth-death chain surely comes back from beyond a state, and whether that takes an infinite mean time.

On a ray where the rates are positive, the chain surely returns if the resistances 1/(pi(x) up(x)) have an infinite sum.
The mean time to return is then infinite exactly if the weights pi(x) of detailed balance have an infinite sum too.
"""

from dataclasses import replace

from mcbound.enclosure.rays import ray
from mcbound.models.countable.birth_death_rates import BirthDeathRates
from mcbound.models.countable.lattice_walk import LatticeWalk
from mcbound.results import Fact

RETURNS = "the chain surely comes back when it leaves the list"
SLOWLY = "coming back takes an infinite mean time"


def line_return(line: LatticeWalk, state: int, way: int) -> tuple[Fact, Fact]:
    """The two facts, for the chain that leaves this state upward or downward. Its rates must be valid."""
    box = line.box
    beyond = replace(line, box=ray(box.names[0], *((state, box.hi[0]) if way > 0 else (box.lo[0], state))))
    if not (line.is_line and all(map(beyond.always_moves, line.moves))):
        return Fact(RETURNS, None, "its rates there were not shown to be positive"), Fact(SLOWLY, None, "likewise")
    side = BirthDeathRates(beyond) if way > 0 else BirthDeathRates(beyond).mirrored
    returns, slowly = side.escapes is False, side.upper_tail_converges is False
    return (
        Fact(RETURNS, returns or None, f"the sum of 1/(pi(x) up(x)) {_verdict(returns)}"),
        Fact(SLOWLY, slowly or None, f"the sum of pi(x) {_verdict(slowly)}"),
    )


def _verdict(is_infinite: bool) -> str:
    return "is infinite, by ratio tests" if is_infinite else "was not shown to be infinite"
