"""A formula in plain floats, on arrays or scalars: fast, and no proof. NaN means undefined."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from mcbound.formula.exact import as_float, exact
from mcbound.formula.expr import ONE, Expr, unroll
from mcbound.numerics.arrays import Floats, Ints


def _special(name: str, x: Any) -> Any:
    import scipy.special

    return getattr(scipy.special, name)(x)


def _lookup(index: Any, *items: Any) -> Any:
    return np.select([index == k for k in range(len(items))], list(items), np.nan)


def _comparison(test: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _product(a: Any, b: Any) -> Any:
    result = a * b
    return np.where((a == 0) & np.isinf(b) | np.isinf(a) & (b == 0), 0.0, result) if np.isnan(result).any() else result


def _linear(*values: Any) -> Any:
    """A `logdet`, or with a right side a `solve`, whose entries lie along a last axis."""
    n, table = math.isqrt(len(values)), np.stack(np.broadcast_arrays(*values), axis=-1)
    matrix = table[..., : n * n].reshape(*table.shape[:-1], n, n)
    signs, logs = np.linalg.slogdet(matrix)
    if len(values) == n * n:
        return np.where(signs > 0, logs, np.nan)
    regular = np.isfinite(logs)[..., None, None]
    return np.where(regular, np.linalg.solve(np.where(regular, matrix, np.eye(n)), table[..., n * n :, None]), np.nan)[
        ..., 0
    ]


_FOLDED: dict[str, Callable[[Any, Any], Any]] = {"add": np.add, "mul": _product, "min": np.minimum, "max": np.maximum}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in "exp log log1p abs floor sin cos tanh mod logaddexp".split()},  # noqa: SIM905
    "ln": np.log,
    "div": np.divide,
    "pow": np.power,
    "gamma": lambda x: _special("gamma", x),
    "lgamma": lambda x: np.where(x > 0, _special("gammaln", x), np.nan),
    "erf": lambda x: _special("erf", x),
    "Phi": lambda x: _special("ndtr", x),
    "log_Phi": lambda x: _special("log_ndtr", x),
    "logdet": _linear,
    "solve": _linear,
    "entry": lambda solution, k: solution[..., int(k)],
    "lt": _comparison(np.less),
    "le": _comparison(np.less_equal),
    "eq": _comparison(np.equal),
    "if": lambda condition, a, b: np.where(condition == 1, a, np.where(condition == 0, b, np.nan)),
    "lookup": _lookup,
    "between": lambda a, b: (a + b) / 2,
    "given": lambda guard, x: np.where(np.isnan(guard), np.nan, x),
    "zero_if_constant": np.zeros_like,
}
_constants: dict[Expr, Any] = {}


def _constant(e: Expr) -> Any:
    if e not in _constants:
        try:
            _constants[e] = np.float64(as_float(exact(e)))
        except ArithmeticError:
            _constants[e] = np.float64(np.nan)
    return _constants[e]


def _first_defined(forms: Iterator[Any]) -> Any:
    result = next(forms)
    while np.isnan(result).any() and (form := next(forms, None)) is not None:
        result = np.where(np.isnan(result), form, result)
    return result


def at_points(e: Expr, names: Sequence[str], points: Floats | Ints) -> Floats:
    """Return the formula's value at each row, whose columns have these names."""
    return np.asarray(evaluate(e, dict(zip(names, points.T, strict=True))) + np.zeros(len(points)))


@np.errstate(all="ignore")
def evaluate(e: Expr, values: Mapping[str, Any]) -> Any:
    """Return the formula's values, in the shape that its own variables broadcast to."""
    known: dict[Expr, Any] = {}

    def visit(node: Expr) -> Any:
        if node not in known:
            known[node] = compute(node)
        return known[node]

    def compute(node: Expr) -> Any:
        if not node.variables and node.definite:
            return _constant(node)
        if node.op == "var":
            return np.asarray(values[node.value], dtype=np.float64)
        if node.op == "fold":
            return visit(unroll(node, np.min(visit(node.args[0])), np.max(visit(node.args[1]))))
        if node.op == "meet":
            return _first_defined(map(visit, node.args))
        if node.op == "log" and (inner := node.args[0]).op == "add" and len(inner.args) == 2 and inner.args[0] is ONE:
            return np.log1p(visit(inner.args[1]))
        if node.op in _FOLDED:
            # Terms are not remembered, or a likelihood would hold an array for every datum.
            return reduce(_FOLDED[node.op], (known[arg] if arg in known else compute(arg) for arg in node.args))
        return _OPERATIONS[node.op](*map(visit, node.args))

    return visit(e)
