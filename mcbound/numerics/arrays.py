"""Array types and the constants of float arithmetic."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

EPS = 2.0**-52
"""Twice the relative error of one correctly rounded operation."""

TINY = 5e-324
"""The least positive float."""

LIBM = 8 * EPS
"""The relative error allowed to one exp, log, power, sin, cos or tanh. NumPy's are within 4 ulps."""
