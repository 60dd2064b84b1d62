"""From a spec to its transitions, by the kind of chain."""

from dataclasses import replace

from mcbound.job import Job
from mcbound.models.kinds.gibbs_kernel import gibbs_transitions
from mcbound.models.kinds.independence_kernel import independence_transitions
from mcbound.models.kinds.matrix_kernel import matrix_transitions
from mcbound.models.kinds.metropolis_kernel import metropolis_transitions
from mcbound.models.kinds.moves_kernel import moves_transitions
from mcbound.models.kinds.star_kernel import star_transitions
from mcbound.models.kinds.surfer_kernel import surfer_transitions
from mcbound.models.lattice import Ranges, list_states, whole_ranges
from mcbound.models.transitions import Transitions
from mcbound.numerics.interval import Interval
from mcbound.spec import model
from mcbound.spec.model import Spec, lattice_of


def tabulate(spec: Spec, ranges: Ranges | None, job: Job, log_proposals: Interval | None = None) -> Transitions:
    """The transitions within these ranges, or on all of a finite space.

    `log_proposals` is the log of an independent proposal's sum, if that runs over an infinite space.
    """
    chain, space = spec.chain, lattice_of(spec)
    ranges = ranges or whole_ranges(space)
    if isinstance(chain, model.MatrixSpec):
        return surfer_transitions(chain, chain.teleport, job) if chain.teleport else matrix_transitions(chain)
    if isinstance(chain, model.StarSpec):
        return star_transitions(chain, ranges[0][1], spec.continuous_time, job)
    lattice = list_states(space, ranges, job)
    if isinstance(chain, model.MovesSpec):
        return replace(moves_transitions(lattice, chain.moves, spec.continuous_time, job), accepted=None)
    if isinstance(chain, model.GibbsSpec):
        return gibbs_transitions(lattice, chain, job)
    assert isinstance(chain, model.MetropolisSpec)
    if isinstance(chain.proposal, model.IndependentProposal):
        return independence_transitions(lattice, chain.target, chain.proposal.density, log_proposals)
    assert isinstance(chain.proposal, model.NeighbourProposal | model.MovesProposal)
    return metropolis_transitions(lattice, chain.target, chain.proposal, spec.continuous_time, job)
