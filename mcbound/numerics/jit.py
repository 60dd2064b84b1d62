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
        _compiled[function] = _compile(function)
    return cast(Callable[P, R], _compiled.get(function, function))


def _compile(function: Callable[..., object]) -> Callable[..., object]:
    """The cache on disk only saves time, so nothing fails for want of it."""
    import numba

    options = {"nogil": True, "error_model": "numpy"}
    uncached: Callable[..., object] = numba.njit(**options)(function)
    try:
        cached = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return uncached

    def call(*arguments: object) -> object:
        try:
            return cached(*arguments)
        except OSError:  # a full disk, say; this is raised before the kernel starts
            return uncached(*arguments)

    return call
