"""Which analysis a step of draws gets. Each that has a theorem returns None for a step of another form."""

from mcbound.analysis.draws.linear_analysis import linear_analysis
from mcbound.analysis.pipeline import ChainAnalysis
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.job import Job
from mcbound.models.draws.inlined_step import inlined
from mcbound.simulation.starts import given_start
from mcbound.spec.model import DrawsSpec, Spec


def draws_analysis(spec: Spec, chain: DrawsSpec, job: Job) -> ChainAnalysis:
    """Return the analysis."""
    job.stage("the step's form")
    if found := linear_analysis(spec, chain, job):
        return found
    if step := inlined(chain):
        from mcbound.analysis.draws.integer_analysis import integer_draws_analysis

        if found := integer_draws_analysis(spec, step, job):
            return found
    from mcbound.analysis.draws.carried_real_analysis import carried_real_analysis
    from mcbound.estimates.draws.step_probe import probe_step

    start = given_start(spec)
    assert start is not None
    probe_step(chain, start)
    return (step and carried_real_analysis(spec, chain, step, job)) or SamplerAnalysis(spec, job)
