"""Compiling with numba, and calling compiled code by its address.

The samplers' loops are compiled once and kept on disk. They reach a spec's formulas and NumPy's generator through
addresses, so they do not depend on either. They allocate nothing, which spares them all counting of references.
"""

import ctypes
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "_nrt": False}

Code: TypeAlias = tuple[int, int]
"""The addresses of a function and of its data."""


class _Cache(FunctionCache):  # type: ignore[misc]
    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # a full disk, say
            super().save_overload(*arguments)


def compiled(function: F) -> F:
    """Return the function compiled on first use. The cache on disk only saves time, so nothing fails for want of it."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Return the function for compiled callers alone, which take it in whole. It is cached with them."""
    return cast(F, numba.njit(no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function))


def _call_at(context: Any, builder: Any, address: Any, arguments: list[Any]) -> Any:
    from llvmlite import ir  # type: ignore[import-untyped]

    kind = ir.FunctionType(context.get_value_type(numba.float64), [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


def _value(_: Any, code: Any, x: Any, entry: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, table = (builder.extract_value(arguments[0], k) for k in range(2))
        data = context.make_array(x)(context, builder, arguments[1]).data
        return _call_at(context, builder, address, [data, builder.inttoptr(table, data.type), arguments[2]])

    return numba.float64(code, x, numba.int64), build


def _uniform(_: Any, source: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, state = (builder.extract_value(arguments[0], k) for k in range(2))
        pointer = builder.inttoptr(state, context.get_value_type(numba.types.voidptr))
        return _call_at(context, builder, address, [pointer])

    return numba.float64(source), build


value: Callable[[Code, Any, Any], float] = intrinsic(_value)
"""In compiled code: the value of a program's entry at a work array."""

uniform: Callable[[Code], float] = intrinsic(_uniform)
"""In compiled code: a draw from [0, 1)."""


def source_of(rng: np.random.Generator) -> Code:
    """Return what `uniform` needs to draw from this generator, which the caller must keep alive."""
    interface = rng.bit_generator.ctypes
    return ctypes.cast(interface.next_double, ctypes.c_void_p).value or 0, interface.state_address


@inner
def normal(source: Code) -> float:
    """Return a standard normal draw, by the ratio of uniforms."""
    while True:
        u = 1.0 - uniform(source)
        z = 1.7155277699214135 * (uniform(source) - 0.5) / u
        if z * z <= 4.0 * (1.0 - u) or (z * z <= 4.0 * (1.0 / u - 1.0) and z * z <= -4.0 * math.log(u)):
            return z


@inner
def copy(source: Any, to: Any, count: int) -> None:
    """Copy the first entries of one array to another."""
    for k in range(count):
        to[k] = source[k]
