"""Write a scalar kernel once; compile it only when the work repays numba's start-up."""

from collections import Counter
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

WORTH_COMPILING = 1_000_000
"""Inner-loop steps that plain Python gets through while numba would be starting."""

_WORTH_LOADING = 50_000
"""The same while it would be loading one more kernel."""

_compiled: dict[Callable[..., object], Callable[..., object]] = {}
_asked: Counter[Callable[..., object]] = Counter()


def kernel(function: Callable[P, R], work: float) -> Callable[P, R]:
    """The function, compiled once the work so far is large. It releases the GIL, so threads can share the work."""
    _asked[function] += int(min(work, WORTH_COMPILING))
    if function not in _compiled and _asked[function] >= _WORTH_LOADING and _asked.total() >= WORTH_COMPILING:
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
