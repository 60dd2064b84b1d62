"""The proofs for a Gibbs sampler on a normal target, which the analyses of two reals and of more both use."""

import numpy as np

from mcbound.analysis.pipeline import GapProofs
from mcbound.formula.exact import intervals
from mcbound.hypotheses.reals.normal_precision import positive_precision
from mcbound.job import Job
from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.search.samplers.normal_search import normal_bounds
from mcbound.spec.model import Spec


class NormalProofs:
    """A sampler whose target is shown to be a normal law. An improper one is refused."""

    def __init__(self, spec: Spec, chain: NormalGibbs) -> None:
        self.spec, self.chain = spec, chain
        self._normal, self._least = positive_precision(chain, spec.location)

    def prove(self, default: Floats | None, job: Job) -> GapProofs:
        """Return the bounds. Distances are from the spec's start if it is a point, or from `default` if it has none."""
        chain, written = self.chain, self.spec.start
        if not job.affords("the proof for a normal target", (8e-9 if chain.sweeps else 2e-10) * len(chain.names) ** 3):
            return GapProofs()
        start = None if written or default is None else Interval(default)
        if written and written.point:
            start = intervals(written.point)
        with np.errstate(all="ignore"):
            bounds, curves = normal_bounds(chain, self._normal, self._least, start)
        return GapProofs(bounds, [], list(curves))
