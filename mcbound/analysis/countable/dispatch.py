"""Which analysis a countable chain gets. That depends on what can be shown of its stationary law."""

import numpy as np

from mcbound.analysis.countable.countable_analysis import CountableAnalysis
from mcbound.analysis.pipeline import ChainAnalysis
from mcbound.errors import InputError, LimitError, NoStationaryLaw
from mcbound.hypotheses.countable.facts import Facts, reducible_line
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.job import Job
from mcbound.models.countable.conservation import conservation_laws, law_text
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.starting_law import start_point
from mcbound.spec.model import MovesSpec


def countable_analysis(chain: CountableChain, job: Job) -> ChainAnalysis:
    """Return the analysis. A chain with no single stationary law is refused, unless the spec has `reach`."""
    spec = chain.spec
    if spec.start and not (spec.start.point or spec.start.weight):
        raise InputError(
            "an infinite space has no worst start; give a state or a weight, or leave `start` out for the mode",
            spec.start.location,
        )
    job.stage("checking the formulas on the whole space")
    try:
        facts = lattice_facts(chain)
        is_network = isinstance(spec.chain, MovesSpec) and chain.generator and not facts.reversible.holds
        if is_network and (facts.irreducible.holds or not spec.restrict):
            return _network_analysis(chain, facts, job)
        if is_network and spec.restrict == "start" and (whole := _with_one_class(chain, facts, job)):
            return whole
        if facts.irreducible.fails:
            raise reducible_line(chain, facts.irreducible)
        return CountableAnalysis(chain, facts, job).prepared()
    except NoStationaryLaw as error:
        if not (spec.reach and chain.generator):
            raise
        from mcbound.analysis.countable.passage_only import PassageOnlyAnalysis

        cause = error.message.rpartition("; ")[0]
        return PassageOnlyAnalysis(chain, f"{cause[0].upper()}{cause[1:]}.", None, job)


def _network_analysis(chain: CountableChain, facts: Facts, job: Job) -> ChainAnalysis:
    # These modules are needed by no other chain, and loading them would slow a small report.
    from mcbound.analysis.countable.network_analysis import NetworkAnalysis
    from mcbound.search.countable.stationary_law import StationarySearch

    assert chain.generator is not None
    _refuse_conserved(chain)
    search = StationarySearch(chain, chain.generator, facts, job)
    if search.cost:
        return NetworkAnalysis(chain, facts, search, job)

    from mcbound.analysis.countable.passage_only import PassageOnlyAnalysis, refuse_escape
    from mcbound.estimates.countable.far_runs import straying_start

    if not search.stability.proved:
        refuse_escape(chain, facts, job)
        if facts.irreducible.fails:
            raise reducible_line(chain, facts.irreducible)
        if search.rough.traffic.error < 1 and (
            far := straying_start(search.frame.generator, search.rough.projection.points)
        ):
            why = f"Stability is open, and in doubt: runs from far out, such as {far}, did not come back."
            return PassageOnlyAnalysis(chain, why, search, job)
    try:
        on_boxes = CountableAnalysis(chain, facts, job, search).prepared()
    except LimitError as error:
        state = "The chain is stable, but its mass is out of reach" if search.stability.proved else "Stability is open"
        return PassageOnlyAnalysis(chain, f"{state}: {error.message}.", search, job)
    # With no proof that it misses nothing, a list must reach all that the boxes were placed to hold.
    placement, listed = on_boxes.enlargements.placement, search.listed
    ends = zip(placement.core, listed.projection.lattice.ranges, strict=True)
    if placement.unseen or listed.grown.traffic.error > 1e-4 or not all(a <= x <= y <= b for (x, y), (a, b) in ends):
        return on_boxes
    on_lists = NetworkAnalysis(chain, facts, search, job)
    on_lists.enlargements = on_boxes.enlargements
    return on_lists


def _with_one_class(chain: CountableChain, facts: Facts, job: Job) -> ChainAnalysis | None:
    """The analysis of the whole chain, if it has one closed class and that holds the start."""
    from mcbound.analysis.countable.network_analysis import NetworkAnalysis
    from mcbound.search.countable.stationary_law import StationarySearch

    if not (chain.generator and (start := start_point(chain.spec))):
        return None
    search = StationarySearch(chain, chain.generator, facts, job)
    if not search.cost:
        return None
    listed = search.listed.projection
    row, z = listed.rows(np.vstack([start, search.listed.cycles.z]))
    is_recurrent = row >= 0 and listed.reached_from(z)[row]
    return NetworkAnalysis(chain, facts, search, job) if is_recurrent else None


def _refuse_conserved(chain: CountableChain) -> None:
    written = chain.spec.chain
    if isinstance(written, MovesSpec) and not written.space.where and (laws := conservation_laws(written)):
        law = law_text(laws[0], tuple(axis.name for axis in written.space.axes))
        raise NoStationaryLaw(
            f"no move changes {law}, so the chain is reducible; give a `start` and `restrict: start`, or fix "
            f"the sum, as in `where: {law} == 10`",
            chain.spec.location,
        )
