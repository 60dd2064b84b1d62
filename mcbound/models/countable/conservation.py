"""Linear conservation laws: sums of coordinates that no move changes, such as free plus bound enzyme."""

import math
from dataclasses import replace

from flint import fmpz_mat

from mcbound.enclosure.linear_forms import coefficients
from mcbound.formula.expr import ONE, Expr, add, compare, every, substitute, var
from mcbound.spec.model import Formula, MovesSpec, Spec


def conservation_laws(chain: MovesSpec) -> list[Expr]:
    """Return a basis of the linear forms that are conserved, among the coordinates that only move by fixed shifts."""
    names = [axis.name for axis in chain.space.axes]
    rows = [[int(axis.name == name) for name in names] for axis in chain.space.axes if axis.low == axis.high]
    for move in chain.moves:
        shift = {name: (to - var(name)).integer for name, to in move.to}
        rows.append([shift.get(name) or 0 for name in names])
        rows += [[int(name == other) for other in names] for name, by in shift.items() if by is None]
    basis, count = fmpz_mat(rows or [[0] * len(names)]).nullspace()
    laws = []
    for weights in basis.transpose().tolist()[:count]:
        divisor = _signed_divisor([int(w) for w in weights])
        laws.append(add(*(int(w) // divisor * var(name) for w, name in zip(weights, names, strict=True))))
    return laws


def _signed_divisor(weights: list[int]) -> int:
    return math.gcd(*weights) * (1 if next(filter(None, weights)) > 0 else -1)


def law_text(law: Expr, names: tuple[str, ...]) -> str:
    """Return a conserved form as a user would write it."""
    terms = zip(coefficients(law, names) or (), names, strict=False)
    text = " ".join(f"{'+' if w > 0 else '-'} {f'{abs(w)}*' * (abs(w) != 1)}{name}" for w, name in terms if w)
    return text.removeprefix("+ ")


def on_level_set(spec: Spec) -> Spec:
    """Return a spec with `restrict: start`, less the states whose conserved sums differ from the start's."""
    chain, point = spec.chain, spec.start and spec.start.point
    if not (isinstance(chain, MovesSpec) and spec.restrict == "start" and point):
        return spec
    names, where = tuple(axis.name for axis in chain.space.axes), chain.space.where
    levels = {law: substitute(law, dict(zip(names, point, strict=True))) for law in conservation_laws(chain)}
    if not levels:
        return spec
    holds = every([where.expr if where else ONE, *(compare("eq", law, level) for law, level in levels.items())])
    texts = [f"({where.text})"] if where else []
    texts += [f"{law_text(law, names)} == {level}" for law, level in levels.items()]
    narrower = Formula(holds, " and ".join(texts), where.location if where else spec.location)
    return replace(spec, chain=replace(chain, space=replace(chain.space, where=narrower)))
