"""The states that a target's own formula points to, where a mode too narrow for any search may lie."""

from itertools import islice

import numpy as np

from mcbound.estimates.samplers.landscape import Landscape
from mcbound.formula.exact import as_float, to_float
from mcbound.formula.expr import Expr, split_coefficient, terms_of
from mcbound.numerics.arrays import Floats

_NODES = 20_000
"""The most nodes to read. A longer formula is a sum over data, whose first terms show its constants."""
_PARTS = 200
_Form = tuple[list[int], Floats, float]


def landmarks(land: Landscape, centre: Floats, rng: np.random.Generator) -> Floats:
    """Return the centres of the formula's parts, then states in which one coordinate, or all, is a constant of it."""
    reader = _Reader({name: k for k, name in enumerate(land.names)})
    for formula in filter(None, (land.space.where, land.chain.target.formula)):
        reader.left = _NODES
        reader.forms(formula.expr)
    states = [_root(forms, centre) for forms in sorted(reader.parts, key=len, reverse=True)[:_PARTS]]
    constants = list(islice(reader.constants, 2000))
    for value in [0.0, *constants[:20], *rng.permutation(constants[20:])[:20]]:
        for signed in (value, -value):
            states.append(np.full(land.size, signed))
            states += [np.where(np.arange(land.size) == k, signed, centre) for k in rng.permutation(land.size)[:3]]
    return np.array(states)


def _root(forms: list[_Form], centre: Floats) -> Floats:
    """A state near the centre at which these linear forms are about 0, by Kaczmarz's projections."""
    state = centre.copy()
    for axes, weights, constant in forms * (1 + 20 // len(forms)):
        state[axes] -= weights * (weights @ state[axes] + constant) / (weights @ weights)
    return state


class _Reader:
    """Gathers a formula's constants, and the linear forms within each of its parts."""

    def __init__(self, index: dict[str, int]) -> None:
        self.index, self.left = index, 0
        self.parts: list[list[_Form]] = []
        self.constants: dict[float, None] = {}

    def forms(self, e: Expr) -> list[_Form]:
        self.left -= 1
        if self.left < 0:
            return []
        if not e.variables:
            self.constants[abs(_value(e))] = None
            return []
        terms = [split_coefficient(term) for term in terms_of(e) if term.variables]
        if all(body.op == "var" and body.value in self.index for _, body in terms):
            self.left -= len(terms)
            constant = sum(_value(term) for term in terms_of(e) if not term.variables)
            self.constants[abs(constant)] = None
            weights = np.array([as_float(weight) for weight, _ in terms])
            return [([self.index[body.value] for _, body in terms], weights, constant)]
        found = [form for arg in e.args for form in self.forms(arg)]
        if found and e.op != "mul":
            self.parts.append(found)
        return found


def _value(constant: Expr) -> float:
    try:
        value = to_float(constant)
    except ArithmeticError:
        return 0.0
    return value if abs(value) < 1e100 else 0.0
