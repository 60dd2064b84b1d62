"""Distances on a countable chain, from truncations that hold both its start and its mass."""

import math
from dataclasses import replace

from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.countable.estimates import BLURRED
from mcbound.analysis.countable.proofs import GapProofs
from mcbound.analysis.distance import report_distance
from mcbound.estimates.limits import SETTLED
from mcbound.hypotheses.countable import truncation
from mcbound.hypotheses.countable.density_sum import share_outside
from mcbound.hypotheses.countable.truncation import Truncation
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.models.starting_law import point_law, start_point, start_row, weighted_law
from mcbound.results import Distance, Mixing, Report
from mcbound.spec.model import Density
from mcbound.theorems.decay import Decay
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement, most_states


def countable_distance(
    report: Report, series: Enlargements, proofs: GapProofs, decay: Decay, least_holding: float, trusted: bool
) -> None:
    chain, job, layout = series.chain, series.job, series.layout
    spec, mass = chain.spec, series.windows[-1].chain
    weight = spec.start.weight if spec.start else None
    spread = weight and mass_ranges(Density(weight), chain.space, job)
    row = int((mass.log_pi >= mass.log_pi.max() - 1e-9).argmax())
    point = start_point(spec) or mass.states.points[row].tolist()
    report.start = {"weight": weight.text} if weight else point[0] if len(point) == 1 else point
    if not job.wants("distance"):
        return
    layout = layout.including(spread if spread else [(x, x) for x in point])
    if proofs.drift and proofs.drift.witness and not chain.axis_weights:
        # The bound on the mass outside needs the box of the drift proof, which has its own margins.
        narrow = tuple((below // 4 + 1, above // 4 + 1) for below, above in layout.margins)
        layout = replace(layout.including(layout.ranges()).including(proofs.drift.witness[2]), margins=narrow)
    factors = _margin_factors(
        layout, most_states(chain, job), (report.gap.truth or 0.0) * float(min(max(spec.steps or [0]), 10**300))
    )
    if len(factors) < 2:
        return _no_distances(report, series, "a truncation that holds both the start and the mass is too large")

    beyond = share_outside(Density(weight), chain.space, spread, job) if weight and spread else 0.0

    def started(factor: float) -> tuple[Truncation, FiniteChain, Law]:
        window = series.truncator.truncate(layout.ranges(factor))
        finite = replace(window.chain, facts=proofs.facts.basic, reversible=proofs.facts.reversible)
        if weight and spread:
            return window, finite, weighted_law(weight, finite.states, min(beyond, 1.0))
        return window, finite, point_law(finite.size, start_row(spec, finite.states, point))

    window, finite, start = started(factors[0])
    outside = (
        proofs.drift.mass_outside(chain.walk, window)
        if proofs.drift and chain.walk and not chain.axis_weights
        else None
    )
    exterior = truncation.exterior(chain, proofs.facts, window, outside)
    if not (trusted or exterior or decay.uniform):
        return _no_distances(report, series, "nothing is known of the stationary mass outside a truncation")
    known = trusted or (
        exterior and exterior.mass < 1e-9 and finite.pi_error < BLURRED and series.truncator.rate_error <= SETTLED
    )
    withheld = report_distance(
        report,
        spec,
        job,
        finite,
        start,
        decay=decay,
        least_holding=least_holding,
        exterior=exterior,
        narrower=started(factors[1])[1:],
        resolution=1e3 * beyond if known else math.inf,
    )
    if known and withheld:
        job.note("Some true distances are not given: part of the start's weight may lie beyond the truncation.")


def _margin_factors(layout: Placement, most: float, nats: float) -> list[float]:
    """Falling multiples of the margins that fit. A distance of e^-nats needs margins in proportion."""
    deep = 3 + min(nats, 700) / 5
    wanted = [deep, 0.7 * deep] * (nats > 20 and layout.size(deep) < 20_000) + [3, 2] * (layout.size(3) < 4000)
    return [factor for factor in (*wanted, 1.5, 1, 0.75, 0.5) if layout.size(factor) <= most]


def _no_distances(report: Report, series: Enlargements, reason: str) -> None:
    spec = series.chain.spec
    report.distance = [Distance(float(k) if spec.continuous_time else int(k)) for k in spec.steps or ()]
    report.mixing = [Mixing(float(epsilon)) for epsilon in spec.epsilon]
    series.job.note(f"Distances are not given: {reason}.")
