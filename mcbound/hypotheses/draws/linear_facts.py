"""What the form of a linear step shows."""

from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.results import Fact

LINEAR = Fact(
    "a step is x <- Bx + c + normal noise",
    True,
    "each draw is normal with a constant sd, and each mean and assignment is linear, as their formulas show",
)
ONE_DIMENSION = Fact(REVERSIBLE, True, "at stationarity, two states in turn are a normal pair with equal variances")
