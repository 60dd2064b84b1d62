"""Lets a check reuse the enclosures that a search has had built, without taking them from the search."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

T = TypeVar("T")

_ALIVE: "WeakValueDictionary[Any, Any]" = WeakValueDictionary()


def shared(build: Callable[..., T], *arguments: Any) -> T:
    """Return build(*arguments), and the same object again for as long as anything holds on to it.

    An ordinary cache would keep matrices of hundreds of megabytes after the proof is done.
    """
    key = (build, *((a.shape, a.dtype, a.tobytes()) if isinstance(a, np.ndarray) else a for a in arguments))
    found: T | None = _ALIVE.get(key)
    if found is None:
        found = _ALIVE[key] = build(*arguments)
    return found
