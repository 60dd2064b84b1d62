"""Spec -> Report: the only part that knows chains, bounds and truth together."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mcbound.analysis.pipeline import ChainAnalysis, run
from mcbound.errors import NOWHERE, LimitError, McboundError, TooManyStates
from mcbound.job import Job
from mcbound.models.lattice import count_states
from mcbound.results import Report
from mcbound.spec.model import (
    DrawsSpec,
    GibbsSpec,
    IndependentProposal,
    MetropolisSpec,
    MovesSpec,
    Reals,
    Spec,
    lattice_of,
    space_of,
)

_MOST_TRUNCATED = 4
"""With more unbounded coordinates than this, a sampler is simulated."""


def analyse(spec: Spec, job: Job) -> Report:
    """The report on a spec. A refusal names the spec's line."""
    steps = spec.steps and tuple(map(_as_printed, spec.steps))
    spec = replace(spec, epsilon=tuple(Fraction(_as_printed(epsilon)) for epsilon in spec.epsilon), steps=steps)
    try:
        # Overflow and NaN are dealt with where they arise, so NumPy's warnings would only reach the user.
        with np.errstate(all="ignore"):
            report = run(_analysis(spec, job))
    except McboundError as error:
        error.location = spec.location if error.location == NOWHERE else error.location
        raise
    report.notes = list(dict.fromkeys([*spec.notes, *report.notes, *job.notes]))
    return report


def _as_printed(level: int | Fraction) -> int | Fraction:
    """An epsilon or a time, or the decimal that its float prints as if that is less: a bound must hold there too."""
    return level if isinstance(level, int) else min(level, Fraction(repr(float(level))))


def _analysis(spec: Spec, job: Job) -> ChainAnalysis:
    # Each kind of space has its own modules, and loading the others would slow a small report.
    if isinstance(spec.chain, DrawsSpec):
        from mcbound.analysis.draws.draws_dispatch import draws_analysis

        return draws_analysis(spec, spec.chain, job)
    if isinstance(space_of(spec.chain), Reals):
        return _on_reals(spec, job)
    job.stage("the transitions")
    return _on_finite(spec, job) if count_states(lattice_of(spec)) < math.inf else _on_infinite(spec, job)


def _on_reals(spec: Spec, job: Job) -> ChainAnalysis:
    from mcbound.models.reals.cell_chains import has_cells

    if has_cells(spec):
        from mcbound.analysis.reals.real_analysis import RealAnalysis

        return RealAnalysis(spec, job)
    from mcbound.analysis.samplers.normal_analysis import normal_gibbs_analysis
    from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis

    if not isinstance(spec.chain, GibbsSpec):
        return SamplerAnalysis(spec, job)
    if normal := normal_gibbs_analysis(spec, job):
        return normal
    raise LimitError(
        "on three or more reals, `kind: gibbs` can draw only from a normal target with no bounds; write this "
        "sampler's conditional draws as `kind: draws`, or use `kind: metropolis`"
    )


def _on_finite(spec: Spec, job: Job) -> ChainAnalysis:
    from mcbound.analysis.finite_analysis import FiniteAnalysis
    from mcbound.models.tabulate import tabulate

    try:
        return FiniteAnalysis(spec, tabulate(spec, None, job), job)
    except TooManyStates as error:
        if not isinstance(spec.chain, MetropolisSpec | GibbsSpec | MovesSpec):
            raise
        if error.effort:
            job.note(f"The states are not listed. With --effort {error.effort} they would be, for exact figures.")
    from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis

    return SamplerAnalysis(spec, job)


def _on_infinite(spec: Spec, job: Job) -> ChainAnalysis:
    unbounded = sum(axis.high - axis.low == math.inf for axis in lattice_of(spec).axes)
    is_independent = isinstance(getattr(spec.chain, "proposal", None), IndependentProposal)
    can_simulate = isinstance(spec.chain, MetropolisSpec | GibbsSpec) and unbounded > 1 and not is_independent
    try:
        if not can_simulate or unbounded <= _MOST_TRUNCATED:
            return _countable(spec, job)
    except LimitError:
        if not can_simulate:
            raise
    from mcbound.analysis.samplers.lattice_sampler import LatticeSamplerAnalysis

    return LatticeSamplerAnalysis(spec, job)


def _countable(spec: Spec, job: Job) -> ChainAnalysis:
    from mcbound.analysis.countable.dispatch import countable_analysis
    from mcbound.models.countable.conservation import on_level_set
    from mcbound.models.countable.countable_chain import CountableChain
    from mcbound.truncations.placement import finite_table

    chain = CountableChain(spec)
    # Trimming its ranges, or `restrict`, may leave the chain finite.
    table = finite_table(chain, job)
    if table is None and (narrower := on_level_set(spec)) is not spec:
        chain = CountableChain(narrower)
    if table is None:
        return countable_analysis(chain, job)
    from mcbound.analysis.finite_analysis import FiniteAnalysis

    return FiniteAnalysis(chain.spec, table, job)
