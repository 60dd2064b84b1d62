"""Find witnesses for the theorems on a finite chain's gap and beta that rest on linear algebra."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mcbound.job import Job
from mcbound.models.elimination_order import elimination_cost, network_ordering
from mcbound.models.finite_chain import WholeChain
from mcbound.models.reversal import Network, product_cost
from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.eigen import DENSE
from mcbound.results import Bound
from mcbound.search.shifts import find_shifts
from mcbound.theorems.finite import (
    beta,
    beta_exponential,
    beta_product,
    beta_reversible,
    gibbs_fibres,
    green,
    inertia_gap,
    network_gap,
    rayleigh,
)
from mcbound.theorems.finite.networks import Networks

_TIGHT = 4e-5
"""The relative width that is good enough."""
_TINY = 1e-11
"""Below this share of the largest rate, inertia cannot make a gap tight."""
_SLOW = 1e-6
"""Below this share, a few terms of the Green's function are likely to do where inertia costs too much."""
_MOST_TERMS = 1500


def finite_bounds(
    chain: WholeChain, gap_hint: float | None, beta_hint: float | None, slow: Floats | None, job: Job
) -> list[Bound]:
    """Bounds on "gap", "beta" and "margin", to be intersected. `slow` is a guess at the slow eigenfunction."""
    networks = Networks(chain)
    if chain.operator is not None and (bounds := _gibbs_bounds(networks, job)):
        return bounds
    if chain.edges is None:
        job.note("The gap is not enclosed: the kernel has too many entries to list.")
        return []
    if not (chain.reversible.holds or chain.pi_error < 0.1):
        job.note("The gap is not enclosed: the chain is not reversible, and pi is not known closely enough.")
        return []
    bounds = [] if slow is None else [rayleigh.verify(chain, rayleigh.Witness(slow))]
    has_upper = bool(gap_hint and bounds and bounds[0].upper <= gap_hint * (1 + _TIGHT / 4))
    witness = gap_witness(networks.additive, gap_hint, job, has_upper)
    bounds += [inertia_gap.verify(networks, witness.by_inertia)] if witness.by_inertia else []
    bounds += [green.verify(networks, witness.by_green)] if witness.by_green else []
    if chain.continuous_time:
        bounds.append(beta.in_continuous_time(networks, bounds))
        return bounds if chain.reversible.holds else bounds + _beta_by_exponential(chain, beta_hint, job)
    if chain.period > 1:
        return [*bounds, beta.periodic(networks)]
    if chain.reversible.holds:
        return bounds + _reversible_beta(networks, bounds, beta_hint, job)
    return bounds + _beta_by_product(networks, beta_hint, slow, job)


def gap_witness(network: Network, hint: float | None, job: Job, has_upper: bool = False) -> network_gap.Witness:
    """A witness for a network's gap: by inertia where the gap is clear of rounding, and otherwise by elimination.

    `has_upper` says that the caller has a good enough upper bound already, which saves a factorisation.
    """
    has_upper = has_upper and network.edges.size > DENSE
    estimate = math.exp(min(math.log(hint) - network.log_unit, 100.0)) if hint and hint > 0 else None
    if estimate is not None and not estimate > _TINY * network.leaving.max():
        return network_gap.Witness(None, green_witness(network, job))
    noted = len(job.notes)
    shifts = find_shifts(network.symmetric, 1, estimate, job, (True, not has_upper))
    if not shifts and network.symmetric.radius < math.inf:
        is_slow = estimate is not None and estimate < _SLOW * network.leaving.max()
        if by_green := green_witness(network, replace(job, notes=[])) if is_slow else None:
            del job.notes[noted:]
        return network_gap.Witness(None, by_green)
    low, high = network.symmetric.enclose(1, *shifts)
    high = estimate if has_upper and estimate else high
    if high <= low * (1 + _TIGHT):
        return network_gap.Witness(inertia_gap.Witness(shifts))
    # After a fair enclosure this is only a refinement, so it takes a smaller share and leaves no note.
    share = Job(effort=job.effort / 3) if high <= low * 1.01 else job
    return network_gap.Witness(inertia_gap.Witness(shifts), green_witness(network, share))


def green_witness(network: Network, job: Job) -> green.Witness | None:
    """A witness for a network's gap by elimination, if the job affords one."""
    ordering = network_ordering(network)
    if not job.affords(
        "the proof of a gap that is tiny beside the rates", *elimination_cost(network.edges, ordering, job)
    ):
        return None
    most_terms = int(min(_MOST_TERMS, 3e7 / ordering.size, allowance(job) / ordering.solve_seconds / 4)) + 1
    witness = green.Witness(ordering.order, most_terms)
    found = green.expansion(network, witness)
    return None if found is None else replace(witness, shifts=find_shifts(found.matrix, 0, None, job))


def _gibbs_bounds(networks: Networks, job: Job) -> list[Bound]:
    witness = gap_witness(networks.fibres.network, None, job) if networks.fibres else network_gap.Witness()
    if networks.fibres and not (witness.by_inertia or witness.by_green):
        return []
    return gibbs_fibres.verify(networks, witness)


def _reversible_beta(networks: Networks, gap_bounds: Sequence[Bound], hint: float | None, job: Job) -> list[Bound]:
    gap, _ = beta.proved_gap(networks, gap_bounds)
    reflection, witness = beta_reversible.Reflection(networks), beta_reversible.Witness()
    if gap.lo > 0 and 2 * networks.chain.least_holding < gap.hi and reflection.fits_floats:
        # If the top eigenvalue does not decide beta, it is enough to show that it is no worse than the gap.
        estimate = (1 - hint) * reflection.two / 2 if hint is not None and hint < 1 - 1e-9 else None
        harmless = hint is not None and hint <= 1 - gap.lo + 1e-14
        witness = beta_reversible.Witness(find_shifts(reflection.matrix, 0, estimate, job, (True, not harmless)))
    bounds = beta_reversible.verify(reflection, gap_bounds, witness)
    if reflection.lowest(witness).lo < min(gap.lo, 1e-9):
        # The chain is so nearly periodic that only P P* has the digits.
        bounds += _beta_by_product(networks, None, None, job)
    return bounds


def _beta_by_product(networks: Networks, hint: float | None, slow: Floats | None, job: Job) -> list[Bound]:
    if bounds := beta_product.reducible(networks):
        return bounds
    if not fits(job, *product_cost(networks.chain)) or networks.multiplicative is None:
        job.note("beta is not enclosed: P P* has too many entries, or its rates underflow.")
        return []
    loss = None if hint is None or hint > 1 - 1e-10 else 1 - hint**2
    has_upper = loss is not None and beta_product.quotient(networks, slow) <= loss + _TIGHT * (1 - loss)
    witness = beta_product.Witness(gap_witness(networks.multiplicative, loss, job, has_upper), slow)
    return beta_product.verify(networks, witness)


def _beta_by_exponential(chain: WholeChain, hint: float | None, job: Job) -> list[Bound]:
    exponential, size = beta_exponential.Exponential(chain), chain.size
    products = beta_exponential.TERMS + exponential.squarings + 5
    if exponential.error == math.inf or not fits(job, 2.5e-10 * size**3 * products, 8e-8 * size**2):
        return []
    shifts = find_shifts(exponential.matrix, 0, None if hint is None else -(hint**2), job)
    return [beta_exponential.verify(exponential, beta_exponential.Witness(shifts))]
