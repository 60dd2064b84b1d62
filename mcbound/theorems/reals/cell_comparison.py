"""Comparison with a chain on cells: a lower bound on the gap of a Metropolis chain on reals.

The Dirichlet form E(u) is half the integral of h(x) f_x(y) (u(x) - u(y))^2. For any r > 0,

    (u(x) - u(y))^2 >= u(x)^2 (1 - r) + u(y)^2 (1 - 1/r).

Use that, with r = V(y)/V(x), on each pair that is not inside the window. A point outside then has the weight theta,
and one inside the weight W. Inside, put c_ij h(x) h(y) for h(x) f_x(y). If u has mean m_i and variance s_i on cell i,

    E(u) >= <m, (W - G) m> + sum of pi_i (d_i + W_i) s_i + theta * integral of h u^2 outside.

Adding a constant to u changes neither E(u) nor Var u. Choose it to make m orthogonal to the ground state of W - G,
which is nonnegative. The three terms then sum to at least the least of their weights times the integral of h u^2.

Masses are known only within [lo, hi], so flows take lo, and norms and W take hi. At a zero or a jump of h the two are
far apart. Such a loose cell stays out of G, and its pairs with the other cells get an r of its own, as above.

cell_pairs.py bounds c and the masses, window.py W, and outer_drift.py theta. cell_form.py assembles the matrix.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.inertia import Shift, orders
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.cell_form import CellForm
from mcbound.theorems.reals.cell_pairs import CellPairs
from mcbound.theorems.reals.outer_drift import CLIP, DriftBoxes, Lyapunov, least_drift
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.window import Window

STATEMENT = (
    "Let the chain move from x to y with density f_x(y), reversibly for the target density h. Cut a bounded region, "
    "the window, into cells of mass pi_i, and take symmetric c_ij <= f_x(y)/h(y) over all of cell i x cell j. Let G be "
    "the generator with rates c_ij pi_j, and d_i = sum_j c_ij pi_j. For any V > 0, let r(x, y) be V(y)/V(x), held "
    f"between 1/{CLIP:g} and {CLIP:g}. Let W_i be at most the integral of f_x(y) (1 - r(x, y)) over the y outside, for "
    "x in cell i, and theta at most that integral over all y, for x outside. Then gap >= min(lambda_2(W - G), min_i "
    "(d_i + W_i), theta), where lambda_2 is the second least eigenvalue. A loose cell i, whose mass is poorly known, "
    "may be left out of G and the sums d: for any 0 < r_i <= 1, multiply its d_i by 1 - r_i, and take c_ij pi_i "
    "(1/r_i - 1) from each other W_j. All this is without `lazy`: multiply the bound by the chance of a proposal. "
    "Here c_ij is the lesser of inf q(x, y)/sup h(y) and inf q(y, x)/sup h(x), for the proposal's density q, or 0 if "
    "the cells are not paired. For a normal random walk in the plane, each d_i counts only for a share t_i, "
    "and G has the larger rates of theorems/reals/mean_rates.py. "
    "Flows take the masses' lower bounds, and norms their upper ones. With H for W - G in "
    "symmetric form, lambda_2 >= shift - delta, less the error in H, if a factorisation of H - shift has at most one "
    "negative pivot and a residual of at most delta. A radius is a distance in the max norm along the unbounded axes, "
    "from a range's finite end or else from 0. (Proved in theorems/reals/cell_comparison.py.)"
)
HAS_A_GAP = "the chain of cells has a gap"


@dataclass(frozen=True, eq=False)
class Witness:
    """The cells and V, the boxes on which to bound theta, r_i for each loose cell, and a shift below the eigenvalue."""

    window: Window
    drift: DriftBoxes
    ratios: Floats
    shift: Shift


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return a lower bound on the gap. `valid` says that the target is a density."""
    least, found = bound_form(chain, valid, witness, -1)
    return replace(found, lower=float(chain.with_lazy(least).lo))


@np.errstate(all="ignore")
def bound_form(chain: RealChain, valid: Fact, witness: Witness, sign: int) -> tuple[float, Bound]:
    """Return the least of the theorem's three terms, or 0, and the record of it as a bound that claims nothing yet.

    With `sign` 1 the form is that in u(x) + u(y), and its least eigenvalue stands for lambda_2.
    """
    pairs, ratios, v = shared(CellPairs, chain, witness.window), witness.ratios, witness.window.v
    facts = [valid, REVERSIBLE, pairs.partition]
    if not pairs.partition.holds:
        return 0.0, Bound("gap", "cells", STATEMENT, tuple(facts))
    theta = least_drift(chain, v, witness.window.inside, witness.drift)
    facts.append(_drifts(v, theta, witness.drift))
    eigenvalue = each = 0.0
    inertia: tuple[tuple[str, float], ...] = ()
    # A smaller r would magnify underflow.
    if pairs.tight.any() and ratios.shape == ((~pairs.tight).sum(),) and ((ratios >= 1e-6) & (ratios <= 1)).all():
        form = shared(CellForm, pairs, ratios, pairs.outward[1], sign)
        eigenvalue, each = form.matrix.enclose(int(sign < 0), witness.shift)[0], float(form.cell_bounds.min())
        inertia = form.matrix.numbers("H", [witness.shift])
    if eigenvalue > 0 and each > 0:
        facts.append(Fact(HAS_A_GAP, True, "by the inertia of a factorisation, with its residual and all rounding"))
    else:
        facts.append(Fact(HAS_A_GAP, None, "no positive bound was shown"))
    numbers = [*pairs.numbers, *[("least log(hi/lo) of a loose cell", witness.window.looseness)] * bool(ratios.size)]
    numbers += [*inertia, (f"lambda_{1 + (sign < 0)}(W - G), at least", eigenvalue), ("d + W, at least", each)]
    vectors = [*pairs.vectors, *[("r for the loose cells", ratios)] * bool(ratios.size), *orders("H", [witness.shift])]
    if theta < math.inf:
        numbers += [
            ("V", "the spec's `lyapunov`" if v.log is not None else f"h^-{v.power}"),
            ("theta, at least", theta),
        ]
        numbers += [("outer radius of the boxes for theta", witness.drift.radius)] * (witness.drift.radius < math.inf)
        vectors += witness.drift.vectors
    method = "cells" if theta == math.inf else "cells and drift"
    record = Bound("gap", method, STATEMENT, tuple(facts), numbers=tuple(numbers), vectors=tuple(vectors))
    return (min(eigenvalue, each, theta) if record.proved else 0.0), record


def drift_claim(v: Lyapunov) -> str:
    """Return the hypothesis theta > 0 in words."""
    subject = "the spec's `lyapunov`" if v.log is not None else "the chain"
    return f"{subject} drifts inward everywhere outside the bulk of the target"


def _drifts(v: Lyapunov, theta: float, drift: DriftBoxes) -> Fact:
    if theta == math.inf:
        return Fact("the cells cover all the target's mass", True, "there is none outside them")
    if not theta > 0:
        return Fact(drift_claim(v), None, "no inward drift was shown")
    tails = ", and by order arithmetic beyond them" * bool(len(drift.directions))
    return Fact(
        drift_claim(v), True, f"by intervals over {len(drift.boxes):,} boxes and the proposals from them{tails}"
    )
