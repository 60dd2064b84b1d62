"""The search for a proof by path coupling: a state of positive target, and the Perron vector of the influences."""

import numpy as np

from mcbound.errors import LimitError, Unsuited
from mcbound.job import Job
from mcbound.models.samplers.site_factors import SiteFactors, site_factors
from mcbound.models.samplers.site_updates import SiteUpdates, site_updates
from mcbound.results import Bound, Fact, not_proved
from mcbound.spec.model import Spec
from mcbound.theorems.envelope import DistanceBound
from mcbound.theorems.samplers import path_coupling as theorem
from mcbound.theorems.samplers.influence_matrix import Influences, influences

_MOST_TERMS = 1_000_000
_WORK = 4e8
"""Operations for listing neighbourhoods, and as many for the products with the influences."""
_PRODUCTS = 300
_REPAIRS = 5


def coupling_bounds(spec: Spec, job: Job) -> tuple[list[Bound], list[DistanceBound]]:
    """Return what path coupling proves, or why it fails. Both lists are empty unless the sampler is single-site."""
    if (chain := site_updates(spec)) is None:
        return [], []
    job.stage("path coupling")
    try:
        target = site_factors(chain.space, chain.values, chain.target, int(_MOST_TERMS * job.effort))
        state = _legal_state(spec, target)
    except (Unsuited, LimitError) as fault:
        return [_failure(chain, theorem.VALID, str(fault))], []
    free = [site for site in range(len(state)) if np.count_nonzero(target.conflicts(state, site) == 0) > 1]
    if not free:
        return [_failure(chain, theorem.CONTRACTS, "there is a state from which no site can change")], []
    slowest = min(free, key=lambda site: chain.proposals[site].leaving if chain.proposals else 0)
    upper = [] if chain.is_sweep else [theorem.verify_upper(chain, target, state, slowest)]
    # That is for the whole support, which `restrict` may cut until the coupling shows it to be one class.
    bounds = [] if spec.restrict else upper
    pairs = len({site for field in target.fields for site in field.sites.tolist()}) ** 2
    seconds = pairs * (1.5e-7 + 2e-10 * len(target.fields)) + 2e-5 * len(target.factors)
    if not job.affords("path coupling", seconds, pairs * (8e-8 if chain.proposals else 5e-8)):
        return bounds, []
    work = _WORK * job.effort
    step, generator = influences(chain, target, work)
    witness = _witness(generator, state, work)
    if not chain.is_sweep:
        if not (gap := theorem.verify_gap(chain, target, generator, witness)).proved:
            return [*bounds, _failure(chain, theorem.CONTRACTS, _obstacle(target, generator))], []
        bounds = [*upper, gap]
    rates, curve = theorem.verify(chain, target, step, witness if step is generator else _witness(step, state, work))
    if curve is None:
        remedy = "" if step is generator else "; with `lazy: 0.5` they would contract"
        reason = Fact(theorem.CONTRACTS, None, _obstacle(target, step) + remedy)
        return [*bounds, not_proved("contraction", theorem.METHOD, theorem.STATEMENT, reason)], []
    return bounds + rates, [curve]


def _failure(chain: SiteUpdates, claim: str, reason: str) -> Bound:
    quantity = "contraction" if chain.is_sweep else "gap"
    return not_proved(quantity, theorem.METHOD, theorem.STATEMENT, Fact(claim, None, reason))


def _obstacle(target: SiteFactors, found: Influences) -> str:
    own = found.matrix.diagonal()
    if own.max() > 1 - 1e-9:
        return f"one update may have no chance of making two runs agree at {target.names[int(own.argmax())]}"
    sums = (found.matrix.sum(axis=1) - own) / (1 - own)
    return (
        f"the influences on {target.names[int(sums.argmax())]} sum to {sums.max():.3g}, "
        "and no weights were found that bring every site's sum below 1"
    )


def _legal_state(spec: Spec, target: SiteFactors) -> list[int]:
    """The start or the lowest values, with each site in turn moved to its value of fewest conflicts if need be."""
    state = [0] * len(target.values)
    if spec.start and spec.start.point:
        given = zip((e.integer for e in spec.start.point), target.values, strict=True)
        state = [values.index(value) if value in values else 0 for value, values in given]
    random = np.random.default_rng(0)
    for _ in range(_REPAIRS):
        if target.is_legal(state):
            break
        for site in range(len(state)):
            if (conflicts := target.conflicts(state, site))[state[site]]:
                state[site] = int(np.argmin(conflicts + random.random(len(conflicts))))
    if not target.is_legal(state):
        raise Unsuited("no state of positive target was found; give one as `start`")
    return state


@np.errstate(all="ignore")
def _witness(found: Influences, state: list[int], work: float) -> theorem.Witness:
    """Power iteration, with a shift so that it settles on a bipartite graph too."""
    products = int(np.clip(work / (found.matrix.nnz + 1), 20, _PRODUCTS))
    w = np.ones(len(state))
    for _ in range(products):
        image = theorem.times(found, w)
        ratios = image / w
        if not ratios.min() < min(1.0, ratios.max() - 1e-9 * abs(1 - ratios.max())) or ratios.max() == np.inf:
            break
        w = image + min(ratios.max(), 1.0) / 4 * w
        w = np.maximum(w / w.max(), 1e-100)
    return theorem.Witness(state, w, products)
