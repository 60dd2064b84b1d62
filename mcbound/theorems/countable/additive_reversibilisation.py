"""The gap of a walk that need not be reversible, as the gap of the reversible walk (L + L*)/2.

The reversal L* has the rates q*(x,y) = pi(y) q(y,x)/pi(x). The mean of q and q* is in detailed balance with pi, and
summing over each pair of states shows that it has L's Dirichlet form, and so L's gap. By global balance its total rate
at x is L's, so it is a valid chain in discrete time too, and pi times that rate has a finite sum: it does not explode.

It is irreducible if and only if L is: with a finite total flow, as much flow enters any set as leaves it, so an edge
of L into a set implies an edge out. The finite total flow also puts every bounded f in the form's domain, with
<f, -Lf> equal to the form, so the gap bounds the decay of L's own semigroup as it does on a finite space.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from mcbound.formula.expr import var
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.global_balance import balanced_law, global_balance, times_ratio
from mcbound.hypotheses.countable.irreducibility import irreducible
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite
from mcbound.results import Bound, Fact
from mcbound.spec.model import Formula, Move, MovesSpec

METHOD = "(L + L*)/2"
STATEMENT = (
    "Let a chain with rates q and generator L (in discrete time, q = P and L = P - I) have the stationary law pi, and "
    "let the sum of pi(x) q(x,y) over all x and y be finite. Then (L + L*)/2, whose rates are "
    "(q(x,y) + pi(y) q(y,x)/pi(x))/2, is reversible with law pi, does not explode, and has the Dirichlet form of L, "
    "and so its gap. It is called the additive reversibilisation."
)
_REVERSIBLE = Fact("(L + L*)/2 is reversible", True, "its rates are in detailed balance with pi by their definition")
_HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Reversibilisation:
    """(L + L*)/2 as a chain of its own. Of what is proved about it, only bounds on the gap hold for L."""

    chain: CountableChain
    facts: Facts
    balance: Fact
    original: Facts
    """L's own facts, with what was shown on the way."""

    def carry_over(self, bound: Bound) -> Bound:
        """Return a bound on the gap of `chain` as one on the gap of L."""
        assert bound.quantity == "gap"
        return replace(
            bound,
            method=f"{bound.method}, for {METHOD}",
            theorem=f"{STATEMENT} The rest is about that reversible chain. {bound.theorem}",
            facts=tuple(dict.fromkeys((self.facts.valid, self.balance, *bound.facts, *self.facts.basic))),
        )


def verify(chain: CountableChain, facts: Facts) -> Reversibilisation | Fact:
    """Return the reversible walk with this one's gap, or the hypothesis that stands in the way.

    The witness is the spec's `stationary`.
    """
    kind, walk = chain.spec.chain, chain.walk
    if not (isinstance(kind, MovesSpec) and kind.stationary and not kind.stationary.is_log and walk):
        return Fact("the chain makes fixed steps on a box of integers, and has a `stationary`", None, "it does not")
    if not facts.valid.holds:
        return facts.valid
    pi = kind.stationary.formula
    if not (balance := global_balance(walk, pi)).holds:
        return balance
    if not (law := balanced_law(walk, pi, balance, chain.largest_rate)).holds:
        return replace(law, claim="`stationary` has a finite sum, and a finite total flow")
    shifts = dict.fromkeys(shift for move in walk.moves for shift in (move, opposite(move)))
    moves = tuple(_mean_move(walk, pi, shift) for shift in shifts)
    reversible = CountableChain(replace(chain.spec, chain=MovesSpec(kind.space, moves)))
    connected = facts.irreducible if facts.irreducible.holds else irreducible(reversible)
    if not connected.holds:
        return facts.irreducible
    original = replace(facts, irreducible=connected, law=facts.law if facts.law.holds else law)
    return Reversibilisation(
        reversible, Facts(facts.valid, connected, law, _REVERSIBLE, facts.holding), balance, original
    )


def _mean_move(walk: LatticeWalk, pi: Formula, shift: Shift) -> Move:
    rate = times_ratio(walk, pi, shift, _HALF * walk.listed_back(shift), _HALF * walk.listed(shift))
    to = tuple((name, var(name) + by) for name, by in walk.named(shift).items())
    return Move(to, Formula(rate, f"the rate of {METHOD} for the step {list(shift)}", pi.location))
