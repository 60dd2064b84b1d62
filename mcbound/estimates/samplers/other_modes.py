"""A search for modes that runs from the start never visit. To find none is no proof that there are none."""

from dataclasses import dataclass

import numpy as np

from mcbound.estimates.samplers.ascent import climb
from mcbound.estimates.samplers.integer_optima import ascended, integer_optima
from mcbound.estimates.samplers.landscape import Landscape
from mcbound.estimates.samplers.real_optima import real_optima
from mcbound.numerics.arrays import Floats
from mcbound.simulation.simulator import Simulator
from mcbound.spec.model import GibbsSpec, MetropolisSpec, Spec

_MOST = 8
_NEGLIGIBLE = -40.0


@dataclass(frozen=True, eq=False)
class Mode:
    """A local maximum of the target, away from where the runs have settled."""

    state: Floats
    log_share: float
    """The log of its estimated mass over that of the settled region. It is generous on integers, and inf if unknown."""
    description: str


def find_modes(
    spec: Spec, simulator: Simulator, settled: Floats, rng: np.random.Generator, seconds: float
) -> list[Mode]:
    """Return the heaviest modes but the one about the rows of `settled`, with about `seconds` of work."""
    if not isinstance(spec.chain, MetropolisSpec | GibbsSpec):
        return []
    with np.errstate(all="ignore"):
        land = Landscape(spec, simulator, settled, seconds)
        found = (integer_optima if land.whole else real_optima)(land, rng)
    modes = [Mode(state, np.inf if np.isnan(share) else float(share), phrase) for state, share, phrase in found]
    # On integers a share above 1 may be all generosity, so those modes keep the order in which they were tried.
    modes.sort(key=lambda mode: -min(mode.log_share, 0.0 if land.whole else np.inf))
    return [mode for mode in modes if mode.log_share > _NEGLIGIBLE][:_MOST]


def nearest_mode(spec: Spec, simulator: Simulator, state: Floats, seconds: float) -> Floats:
    """Return the state that an ascent of the target reaches from this one, to six digits."""
    if not isinstance(spec.chain, MetropolisSpec | GibbsSpec):
        return state
    with np.errstate(all="ignore"):
        land = Landscape(spec, simulator, state[None], seconds)
        if land.whole:
            return ascended(land, state)
        top = land.states(climb(land, land.points(state[None]), np.ones(len(state)))[0])[0]
        rounded = np.array([float(f"{x:.6g}") for x in top.round(9)])
        return next(x for x in (rounded, top, state) if land.log_target(x) > -np.inf)
