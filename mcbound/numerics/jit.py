"""Write a scalar kernel once; compile it only when the work repays numba's start-up."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

WORTH_COMPILING = 1_000_000
"""Inner-loop steps that plain Python gets through while numba would be starting."""

_compiled: dict[Callable[..., object], Callable[..., object]] = {}


def kernel(function: Callable[P, R], work: float) -> Callable[P, R]:
    """The function, compiled if `work` is large. It releases the GIL, so threads can share the work."""
    if work >= WORTH_COMPILING and function not in _compiled:
        import numba

        _compiled[function] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return cast(Callable[P, R], _compiled.get(function, function))
