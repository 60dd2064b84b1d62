"""Whether a formula is a density: defined, nonnegative and integrable on the whole space."""

import math

import numpy as np

from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.density import LogDensity
from mcbound.results import Fact


def valid_density(density: LogDensity, cover: Cover) -> Fact:
    """Return whether the log density is defined, and the mass finite, on each box of a cover and beyond them."""
    space, claim = density.space, f"{density.what} is defined, nonnegative and integrable"
    if not cover.tiles(space):
        return Fact(claim, None, "the cells do not cover the space")
    cells = density.on(cover.boxes)
    if (doubtful := ~cells.defined | (cells.mass.hi == math.inf)).any():
        place = space.spell(cells.boxes.centres[np.argmax(doubtful)])
        return Fact(claim, None, f"intervals could not bound it near {place}")
    if log_mass_beyond(density, cover.radius) == math.inf:
        return Fact(claim, None, "order arithmetic could not bound its tails")
    tails = f", and by order arithmetic beyond a distance of {cover.radius:.3g}" * bool(space.unbounded.any())
    return Fact(claim, True, f"by intervals on {len(cells):,} cells{tails}")
