"""Whether a quadratic log target is that of a normal law: its precision must be positive definite."""

from fractions import Fraction

import numpy as np

from mcbound.errors import InputError, LimitError, Location
from mcbound.formula.exact import exact, sign
from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval_matrices import least_eigenvalue
from mcbound.results import Fact

_SHOWN = 6


def positive_precision(chain: NormalGibbs, location: Location) -> tuple[Fact, float]:
    """Return that the target is normal, and a positive lower bound on the least eigenvalue of `chain.precision`.

    Raises InputError if the target is shown to be improper, and LimitError if floats cannot tell.
    """
    values = chain.spectrum[0]
    if np.all(np.diag(chain.precision.lo) > 0.5):
        for margin in (16, 4096):
            if (least := least_eigenvalue(chain.precision, values[0] - margin * EPS * values[-1])) > 0:
                reason = "its log is quadratic, and a checked Cholesky factor shows its precision positive definite"
                return Fact("the target is a normal law", True, reason), least
    way = _flattest(chain)
    for longest in (1, 1000, 10**6, 10**15):
        rational = {k: value for k, x in enumerate(way.tolist()) if (value := Fraction(x).limit_denominator(longest))}
        try:
            bend = sign(exact(chain.log_target.bend(rational)))
        except ArithmeticError:
            continue
        if bend >= 0:
            how = "curves upward" if bend else "has no curvature"
            raise InputError(
                f"the target is improper: its log {how} along the direction {_shown(chain, rational)}, so its integral "
                "is infinite; check the signs, add a proper prior, or drop a coordinate that the others determine",
                location,
            )
    raise LimitError(
        f"the target is improper, or too nearly so for floats: its log has next to no curvature along the direction "
        f"{_shown(chain, rational)}; add a proper prior, or centre and rescale the coordinates",
        location,
    )


def _flattest(chain: NormalGibbs) -> Floats:
    """A direction of least curvature whose greatest entry is 1. Among several flat ones it has few entries."""
    values, vectors = chain.spectrum
    flat = vectors[:, : max(1, np.count_nonzero(values < 1e-12 * values[-1])) if values[0] > -1e-12 else 1].T.copy()
    while len(flat) > 1:
        row, column = np.unravel_index(np.argmax(np.abs(flat)), flat.shape)
        flat = np.delete(flat - np.outer(flat[:, column] / flat[row, column], flat[row]), row, axis=0)
    way = np.where(np.abs(flat[0]) > 1e-11 * np.abs(flat[0]).max(), flat[0], 0.0) / chain.scales.mid
    return np.asarray(way / way[np.argmax(np.abs(way) > (1 - 1e-9) * np.abs(way).max())])


def _shown(chain: NormalGibbs, way: dict[int, Fraction]) -> str:
    axes = sorted(sorted(way, key=lambda k: -abs(way[k]))[:_SHOWN])
    more = ", ..." * (len(way) > _SHOWN)
    names, values = ", ".join(chain.names[k] for k in axes), ", ".join(f"{float(way[k]):.3g}" for k in axes)
    return f"({names}{more}) = ({values}{more})" if len(way) > 1 else f"of {names}"
