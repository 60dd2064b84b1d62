"""The report on a sampler with so many unbounded integer coordinates that no truncation can hold its mass."""

from mcbound.analysis.pipeline import GapProofs
from mcbound.analysis.samplers.sampler_analysis import SamplerAnalysis
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.search.countable.birth_death_gap import birth_death_bounds
from mcbound.truncations.placement import place_truncations
from mcbound.truncations.truncator import Truncator


class LatticeSamplerAnalysis(SamplerAnalysis):
    """Simulation, and the one theorem on infinite lattices that needs no box."""

    def prove_gap(self) -> GapProofs:
        """Return the gap of a product of birth-death chains."""
        chain = CountableChain(self.spec)
        if len(chain.space.axes) > 100 or not chain.factors or not (facts := lattice_facts(chain)).law.holds:
            return GapProofs()
        placement = place_truncations(Truncator(chain, facts, self.job))
        return GapProofs(birth_death_bounds(chain, facts, placement, self.job))
