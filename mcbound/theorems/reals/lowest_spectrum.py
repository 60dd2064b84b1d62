"""The lowest spectrum of a Metropolis chain on reals, which with the gap bounds beta.

Leaving out the holding, <u, (I + P) u> is at least half the integral of h(x) f_x(y) (u(x) + u(y))^2. The proof in
cell_comparison.py bounds that form below word for word, since its inequality in r holds with either sign. Only its last
step is lost: no constant may be added to u, so the least eigenvalue takes the place of the second.
"""

from dataclasses import replace

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay, decay_from_margin
from mcbound.theorems.reals.cell_comparison import Witness, bound_form

METHOD = "the gap and the lowest spectrum"
STATEMENT = (
    "In the comparison with a chain on cells, let G act by (G m)_i = -sum_j c_ij pi_j (m_i + m_j), and let b be the "
    "least of its three terms, with the least eigenvalue lambda_1 for lambda_2. If the chain proposes with chance p "
    "in each step, the spectrum of I + P lies above 2 (1 - p) + p b. So 1 - beta is at least the lesser of that and "
    "the gap. (Proved in theorems/reals/lowest_spectrum.py.)"
)


def verify(chain: RealChain, valid: Fact, gap: Bound, witness: Witness | None) -> Decay:
    """Return a bound on beta in discrete time, from one on the gap. Without a true witness, b is 0."""
    if chain.continuous_time or gap.quantity != "gap" or not gap.proved:
        return Decay()
    least, record = bound_form(chain, valid, witness, 1) if witness else (0.0, gap)
    numbers, vectors = (record.numbers, record.vectors) if least > 0 else ((), ())
    margin = min(gap.lower, float((2.0 * Interval.of(1 - chain.proposal_rate) + chain.with_lazy(least)).lo))
    decay = decay_from_margin(margin, tuple(dict.fromkeys((*gap.facts, REVERSIBLE, *record.facts * (least > 0)))))
    numbers = (*numbers, ("b", least), *decay.numbers)
    return replace(decay, method=METHOD, theorem=STATEMENT, numbers=numbers, vectors=vectors)
