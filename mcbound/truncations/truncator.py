"""One chain's truncations, for the code that tries many boxes."""

import math
from dataclasses import dataclass
from functools import cached_property

from mcbound.errors import LimitError
from mcbound.hypotheses.countable.density_sum import log_total
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.countable.truncation import truncate
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.lattice import Ranges, count_states
from mcbound.numerics.interval import Interval
from mcbound.spec.model import lattice_of
from mcbound.truncations.mass_ranges import mass_ranges


@dataclass(frozen=True, eq=False)
class Truncator:
    """A chain with all that is needed to truncate it."""

    chain: CountableChain
    facts: Facts
    job: Job

    @cached_property
    def log_proposals(self) -> Interval | None:
        """An enclosure of the log of an independence sampler's proposal sum."""
        return log_proposal_sum(self.chain, self.job)

    @property
    def rate_error(self) -> float:
        """The share by which every rate of a truncation may be off, because the proposal's sum is not exact."""
        return float(self.log_proposals.hi - self.log_proposals.lo) / 2 if self.log_proposals else 0.0

    def truncate(self, ranges: Ranges) -> Truncation:
        """The truncation to a box."""
        return truncate(self.chain, self.facts, ranges, self.job, self.log_proposals)


def log_proposal_sum(chain: CountableChain, job: Job) -> Interval | None:
    """An enclosure of the log of an independent proposal's sum over the space as written, if there is a proposal."""
    if chain.proposal is None:
        return None
    space = lattice_of(chain.written)
    total = log_total(chain.proposal, space, mass_ranges(chain.proposal, space, job), job)
    # A finite chain's figures pass for exact, and a truncation's for estimates.
    if not total.hi - total.lo <= (1e-6 if count_states(chain.space) < math.inf else 0.1):
        raise LimitError(
            f"the sum of `{chain.proposal.formula.text}` over the infinite space could not be bounded closely, "
            "and every rate depends on it; bound the ranges",
            chain.proposal.formula.location,
        )
    return total
