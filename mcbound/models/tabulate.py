"""From a spec to its transitions, by the kind of chain."""

from dataclasses import replace

from mcbound.job import Job
from mcbound.models.kinds.gibbs_kernel import gibbs_table
from mcbound.models.kinds.independence_kernel import independence_table
from mcbound.models.kinds.matrix_kernel import matrix_table
from mcbound.models.kinds.metropolis_kernel import metropolis_table
from mcbound.models.kinds.moves_kernel import moves_table
from mcbound.models.kinds.star_kernel import star_table
from mcbound.models.lattice import Ranges, make_grid, whole_ranges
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
        return matrix_table(chain)
    if isinstance(chain, model.StarSpec):
        return star_table(chain, ranges[0][1], spec.continuous_time, job)
    grid = make_grid(space, ranges, job)
    if isinstance(chain, model.MovesSpec):
        return replace(moves_table(grid, chain.moves, spec.continuous_time, job), accepted=None)
    if isinstance(chain, model.GibbsSpec):
        return gibbs_table(grid, chain, job)
    if isinstance(chain.proposal, model.IndependentProposal):
        return independence_table(grid, chain.target, chain.proposal.density, log_proposals)
    assert isinstance(chain.proposal, model.NeighbourProposal | model.MovesProposal)
    return metropolis_table(grid, chain.target, chain.proposal, spec.continuous_time, job)
