"""Observables' figures on one truncation, kept where a narrower one confirms them."""

from mcbound.estimates.countable.observable_limits import FIGURES, settled_figures
from mcbound.estimates.limits import limit
from mcbound.estimates.observables import observables
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.results import Observable
from mcbound.spec.model import Spec


def confirmed_observables(spec: Spec, wide: FiniteChain, narrow: FiniteChain, job: Job) -> dict[str, Observable]:
    """Return the figures on the wide chain, each with its change from the narrow one as its error."""
    both = observables(spec, narrow, Job(effort=job.effort)), observables(spec, wide, job)

    def figures(name: str) -> Observable:
        pairs = ([getattr(side[name], figure) for side in both] for figure in FIGURES)
        return settled_figures(name, [None if None in pair else limit(pair) for pair in pairs], job)

    return {name: figures(name) for name in spec.observe}
