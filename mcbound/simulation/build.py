"""The simulator for a spec."""

from mcbound.errors import LimitError
from mcbound.models.samplers.normal_gibbs import normal_gibbs
from mcbound.simulation.draw_sampler import DrawSampler
from mcbound.simulation.independence_sampler import IndependenceSampler
from mcbound.simulation.move_sampler import MoveSampler
from mcbound.simulation.normal_simulator import NormalSimulator
from mcbound.simulation.real_sampler import RealSampler
from mcbound.simulation.simulator import Simulator
from mcbound.simulation.site_sampler import SiteSampler
from mcbound.spec.model import (
    DrawsSpec,
    GibbsSpec,
    IndependentProposal,
    Lattice,
    MetropolisSpec,
    MovesProposal,
    MovesSpec,
    NeighbourProposal,
    Spec,
    lattice_of,
)


def simulator_for(spec: Spec) -> Simulator:
    """Return the spec's chain, compiled. It raises LimitError, with the reason, for a chain that it cannot run."""
    chain = spec.chain
    if isinstance(chain, DrawsSpec):
        return DrawSampler(spec, chain)
    if isinstance(chain, GibbsSpec) and isinstance(chain.space, Lattice):
        return SiteSampler(spec, chain)
    if isinstance(chain, GibbsSpec) and (normal := normal_gibbs(spec)):
        return NormalSimulator(spec, normal)
    if isinstance(chain, MetropolisSpec):
        if isinstance(chain.proposal, NeighbourProposal):
            return SiteSampler(spec, chain)
        if isinstance(chain.proposal, MovesProposal):
            return MoveSampler(spec, lattice_of(spec), chain.proposal.moves, chain.target)
        if isinstance(chain.proposal, IndependentProposal):
            return IndependenceSampler(spec, chain, chain.proposal.density)
        return RealSampler(spec, chain, chain.proposal)
    if isinstance(chain, MovesSpec):
        return MoveSampler(spec, chain.space, chain.moves, None)
    raise LimitError("this kind of chain cannot be simulated without a list of its states", spec.location)
