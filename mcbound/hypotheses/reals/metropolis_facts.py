"""What the form of a chain on reals shows, whatever its target."""

from fractions import Fraction

from mcbound.models.reals.proposals import NormalSteps
from mcbound.models.reals.real_chain import Gibbs, Independent, RealChain
from mcbound.results import Fact

REVERSIBLE = Fact("the chain is reversible", True, "by the Hastings ratio")


def gibbs_reversible(moves: Gibbs) -> Fact:
    """Return whether a Gibbs sampler is reversible by construction, as a random scan is."""
    return Fact(REVERSIBLE.claim, moves.scan == "random", "by construction")


def positive(chain: RealChain) -> Fact:
    """Return whether P has no negative spectrum, for a reversible chain."""
    claim, moves = "P has no negative spectrum", chain.moves
    if isinstance(moves, NormalSteps) and not moves.means:
        return Fact(claim, True, "h(x) f_x(y) is the product of two positive definite kernels, q and min(h(x), h(y))")
    if isinstance(moves, Independent):
        return Fact(claim, True, "h(x) f_x(y) is q(x) q(y) times the positive definite kernel min(h/q(x), h/q(y))")
    if chain.proposal_rate <= Fraction(1, 2):
        return Fact(claim, True, "the chain is lazy at least half the time")
    return Fact(claim, None, "the proposal is not a normal walk's")
