"""The report on a countable chain that has no single stationary law, or whose stability is open."""

import math

from mcbound.analysis import record
from mcbound.analysis.countable.countable_analysis import CountableAnalysis
from mcbound.errors import InputError, NoStationaryLaw
from mcbound.hypotheses.countable.facts import Facts, unsettled_facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.state_values import describe
from mcbound.results import ChainSummary, State
from mcbound.search.countable.escape_search import find_escape
from mcbound.search.countable.stationary_law import StationarySearch


class PassageOnlyAnalysis(CountableAnalysis):
    """Only the first passage is reported, and what became of the search for a proof of stability."""

    def __init__(self, chain: CountableChain, why: str, search: StationarySearch | None, job: Job) -> None:
        super().__init__(chain, search.facts if search else unsettled_facts(chain), job, search)
        self.no_single_law = why
        if self.spec.reach and self.spec.start is None:
            location = next(iter(self.spec.reach.values())).location
            raise InputError("this chain has no stationary mode to start from; add a `start` for `reach`", location)

    def start(self) -> State:
        """Return the start, if the spec names one."""
        return super().start() if self.spec.start else None

    def summary(self) -> ChainSummary:
        """Return only the kind of space and of time."""
        return ChainSummary(self.spec.kind, "countable", record.time_of(self.spec), math.inf)


def refuse_escape(chain: CountableChain, facts: Facts, job: Job) -> None:
    """Raise NoStationaryLaw if the chain is proved to escape to infinity."""
    if chain.generator and facts.valid.holds and (escape := find_escape(chain.generator, job)):
        state = describe(dict(zip(chain.generator.box.names, escape.state, strict=True)))
        subject = "it has no stationary law" if facts.irreducible.holds else "it converges to no stationary law"
        raise NoStationaryLaw(
            f"the chain is unstable, so {subject}: from {state} it can escape to infinity, as "
            f"{escape.direction} grows on average; lower the load, bound the ranges, or ask about "
            "first passage with `reach`",
            chain.spec.location,
        )
