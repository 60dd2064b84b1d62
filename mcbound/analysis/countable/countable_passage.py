"""The first passage to each set of `reach`, on an infinite space."""

import math
from dataclasses import replace

from mcbound.analysis.countable.countable_distance import StartingLaw
from mcbound.analysis.reach_report import Passage
from mcbound.enclosure.piecewise_sign import negative_point
from mcbound.errors import InputError
from mcbound.estimates.countable.projected_estimates import ProjectedEstimates
from mcbound.estimates.estimate import Estimate
from mcbound.formula.expr import choose, every
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.region import origin_of
from mcbound.results import Fact
from mcbound.search.countable.core_search import green_witnesses
from mcbound.search.countable.passage_search import PassageSearch
from mcbound.spec.model import Formula
from mcbound.theorems.countable import drift_inequality, line_passage, projected_passage
from mcbound.truncations.passage_lists import Ways


def countable_reach(
    chain: CountableChain, valid: Fact, start: StartingLaw, drift: drift_inequality.Witness | None, job: Job
) -> dict[str, Passage]:
    """Return each set's figures. `drift` is an inequality that is known to hold, if there is one."""
    spec, generator = chain.spec, chain.generator
    if generator is None:
        job.note("`reach` is not given: on an infinite space it needs moves or a Metropolis walk; bound the range.")
        return dict.fromkeys(spec.reach, Passage())
    found = {}
    for name, target in spec.reach.items():
        _refuse_if_empty(name, target, generator)
        job.stage(f"the first passage to {name}")
        ways = Ways(target, start.masses, job)
        best = PassageSearch(generator, valid, ways, start.points, spec.lyapunov, drift, job).run()
        law = start.on(best.witness.projection.lattice.states)
        time, chance = projected_passage.verify(name, target, law, valid, best.witness, green_witnesses(job, 1e-7))
        estimates = ProjectedEstimates(best.ways, best.grown, start.points, spec.continuous_time, job)
        truth, states = estimates.estimate(spec.steps, best.time_error)
        if time.lower < time.upper == math.inf:
            if exact := line_passage.verify(chain, valid, name, target, law, best.witness.projection):
                # No truncation shows these values, so they are repeated, not estimated.
                time, chance = exact
                truth = replace(truth, time=Estimate(math.inf), probability=Estimate(1.0), decay=0.0)
            elif time.proved:
                why = "part of the start is not listed" if law.outside else "no Lyapunov function shows it to be finite"
                job.note(f"The expected time to {name} has no upper end: {why}.")
        found[name] = Passage(time, chance, truth, states)
    return found


def _refuse_if_empty(name: str, target: Formula, generator: FormulaGenerator) -> None:
    absent = choose(every([generator.is_state, target.expr]), -1, 0)
    if negative_point(absent, generator.box, list(origin_of(generator.space).values()), 500)[0]:
        raise InputError(
            f"the set {name} is empty: `{target.text}` holds at no state; name a set that has some", target.location
        )
