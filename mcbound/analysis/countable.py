"""The report on a countable chain: proofs from its formulas, estimates from its truncations."""

import math
from dataclasses import replace
from functools import cache

from mcbound.analysis import record
from mcbound.analysis.countable_proofs import GapProofs, prove_gap
from mcbound.analysis.distance import report_distance
from mcbound.analysis.enlargements import Enlargements
from mcbound.analysis.finite import acceptance, detail, observables
from mcbound.bounds.congestion import implied_gap
from mcbound.bounds.decay import Decay
from mcbound.bounds.infinite_paths import InfinitePaths
from mcbound.chains.countable.chain import Countable, Truncated
from mcbound.chains.countable.holding import Holding, holding_of
from mcbound.chains.countable.spread import spread_of
from mcbound.chains.countable.windows import Layout, find_layout, most_states
from mcbound.chains.finite import FiniteChain, Law
from mcbound.chains.start import point_law, start_point, start_row, weighted_law
from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.results import ChainSummary, Distance, Mixing, Observable, PathBound, Report
from mcbound.spec.model import Density
from mcbound.truth.bottleneck import bottleneck
from mcbound.truth.limits import SETTLED, Estimate
from mcbound.truth.spectrum import Spectrum, spectrum

_ROUGH = 0.06
"""An estimate that may have missed something still stands if a proof pins the gap this closely."""
_BLURRED = 1e-2
"""An error in log pi past which a truncation says nothing."""


def analyse_countable(chain: Countable, job: Job) -> Report:
    spec = chain.spec
    if spec.start and not (spec.start.point or spec.start.weight):
        raise InputError(
            "an infinite space has no worst start; give a state or a weight, or leave `start` out for the mode",
            spec.start.location,
        )
    job.stage("checking the formulas on the whole space")
    chain.check()
    series = Enlargements(chain, find_layout(chain), job)
    series.grow()
    widest = series.windows[-1]
    if not chain.reversible.holds and widest.chain.reversible.fails and chain.walk:
        chain.reversible = widest.chain.reversible
    holding = None if spec.continuous_time else holding_of(chain, widest)
    report = record.new_report(spec, ChainSummary(spec.kind, "countable", record.time_of(spec), math.inf))

    proofs = prove_gap(chain, series.layout, job) if job.wants("proof") else GapProofs()
    record.record_bounds(report, proofs.bounds, job)
    report.paths = series.path_name() if job.wants("paths") else None
    if report.paths:
        _constants(report, series, report.paths, proofs.drift is None)
    least_holding = holding.lower if holding else 0.0
    decay = (
        record.record_decay(report, least_holding, chain.reversible, job, *proofs.decays)
        if job.wants("proof")
        else Decay()
    )
    _summarise(report.chain, chain, widest, holding)

    trusted = _trusted(report, series)
    if job.wants("spectrum", "paths"):
        report.truncations = series.rows(report.paths)
    if job.wants("spectrum") and trusted:
        _spectrum(report, series, holding)
    _shape(report, series)
    if trusted:
        report.acceptance = _settled(series.limit(lambda window: acceptance(window.table, window.chain)))
    if job.wants("observe"):
        _observe(report, series, trusted)
    _distance(report, series, proofs, decay, least_holding, trusted)
    return report


def _summarise(summary: ChainSummary, chain: Countable, widest: Truncated, holding: Holding | None) -> None:
    summary.reversible = False if widest.chain.reversible.fails else chain.reversible.verdict
    if summary.reversible is None and widest.chain.reversible.holds:
        chain.job.note("Every truncation tried is reversible, but the whole chain is not proved to be.")
    if holding:
        summary.period, summary.holding = holding.period, holding.value
    if (summary.period or 1) > 1 or (
        all(fact.holds for fact in chain.facts) and (not holding or holding.period)
    ):
        summary.ergodic = (summary.period or 1) == 1
    for doubt in [
        fact for fact in chain.facts if not fact.holds and fact.reason not in " ".join(chain.job.notes)
    ][:1]:
        chain.job.note(f"The estimates assume that {doubt.claim}, which was not proved: {doubt.reason}.")


def _trusted(report: Report, series: Enlargements) -> bool:
    if series.chain.profiles and _BLURRED < series.windows[0].chain.pi_error < math.inf:
        series.job.note(
            "No limits are estimated: the weights' logarithms are too large to keep their digits."
        )
        return False
    unseen = series.layout.unseen
    if not unseen or report.gap.upper <= report.gap.lower * (1 + _ROUGH):
        return True
    series.job.note(f"No limits are estimated, because truncations cannot show the whole chain: {unseen[0]}.")
    return False


def _settled(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate and estimate.settled else None


def _constants(report: Report, series: Enlargements, paths: str, pivots: bool) -> None:
    chain, job = series.chain, series.job
    job.stage("the path constants of the whole chain")
    proved = InfinitePaths(chain, series.layout, paths)
    proved.prove(report.gap.lower if pivots else 0.0, report.gap.upper)
    report.bounds.update(proved.bounds)
    record.record_bounds(report, [b for b in proved.proofs if b.quantity != "gap" or job.wants("proof")], job)
    unsettled = []
    for name in ("eta", "K", "kappa", *["lengths"] * bool(chain.spec.lengths)):
        if name not in proved.bounds and not series.layout.unseen:
            if (constant := _settled(series.constant(paths, name))) is None:
                unsettled.append(name)
            else:
                report.bounds[name] = PathBound(
                    constant, implied_gap(name, constant, chain.largest_rate), "estimated"
                )
    if unsettled:
        job.note(
            f"No value for {', '.join(unsettled)}: not proved, and not settled on the truncations within reach."
        )


def _spectrum(report: Report, series: Enlargements, holding: Holding | None) -> None:
    job, gap = series.job, series.limit(series.gap, squares=True)
    gap = Estimate(0.0, 0.0) if report.gap.upper == 0 else gap
    if gap is None or not gap.settled:
        if gap is not None:
            last = series.values(series.gap)[-1]
            job.note(
                f"The true gap is not given: it has not settled, and is {last:.3g} on the widest truncation."
            )
        return
    continuous, reversible = holding is None, report.chain.reversible is True
    spectra = cache(lambda window: spectrum(window.chain, Job(only=frozenset(), effort=job.effort / 10)))
    losses: list[float | None]
    if holding and (holding.period or 1) > 1:
        losses = [0.0, 0.0]
    elif reversible and (not holding or gap.value <= 2 * holding.value or series.chain.proposal):
        losses = [gap.value, gap.value]
    else:
        losses = [
            _settled(series.limit(lambda window: spectra(window).beta_gap, squares=True)),
            _settled(series.limit(lambda window: spectra(window).slem_gap, squares=True)),
        ]
    beta, slem = (None if x is None else math.exp(-x) if continuous else 1 - x for x in losses)
    record.record_spectrum(report, Spectrum(gap.value, beta, losses[0], slem, losses[1]), "estimated")
    record.drop_contradicted(report, 3 * gap.error + 1e-6 * gap.value, job)


def _shape(report: Report, series: Enlargements) -> None:
    """The arrays for plots, and the bottleneck where the slow mode lives among the mass."""
    job, window = series.job, series.windows[min(1, len(series.windows) - 1)]
    slow = (
        spectrum(window.chain, Job(effort=job.effort / 10, detail=job.detail)).slow
        if job.wants("spectrum")
        else None
    )
    gap = series.gap(window) if slow is not None else None
    if slow is not None and gap and report.gap.truth and abs(gap / report.gap.truth - 1) < SETTLED:
        cut = bottleneck(window.chain, slow, job)
        report.bottleneck = cut if cut and cut.mass > 1e-6 else None
    if job.detail:
        congestion = series.constants(window, report.paths).congestion if report.paths else None
        report.detail = detail(window.chain, slow, congestion)


def _observe(report: Report, series: Enlargements, trusted: bool) -> None:
    spec, job = series.chain.spec, series.job
    found = cache(lambda window: observables(spec, window.chain, job))

    def estimate(name: str, figure: str) -> Estimate | None:
        return series.limit(lambda window: getattr(found(window)[name], figure)) if trusted else None

    for name in spec.observe:
        mean, variance, time = (
            estimate(name, figure) for figure in ("mean", "variance", "autocorrelation_time")
        )
        spread = math.sqrt(max(_settled(variance) or 0.0, 0.0))
        centre = mean.value if mean and (mean.settled or mean.error <= 1e-6 * spread) else None
        report.observe[name] = result = Observable(centre, _settled(variance), _settled(time))
        if trusted and (None in (result.mean, result.variance) or (time and not time.settled)):
            job.note(f"Some figures for `{name}` are not given: they have not settled, and may be infinite.")


def _margin_factors(layout: Layout, most: float, nats: float) -> list[float]:
    """Falling multiples of the margins that fit. A distance of e^-nats needs margins in proportion."""
    deep = 3 + min(nats, 700) / 5
    wanted = (
        (deep, 0.7 * deep, 3, 2)
        if nats > 20 and layout.size(deep) < 20_000
        else (3, 2)
        if layout.size(3) < 4000
        else ()
    )
    return [factor for factor in (*wanted, 1.5, 1, 0.75, 0.5) if layout.size(factor) <= most]


def _distance(
    report: Report, series: Enlargements, proofs: GapProofs, decay: Decay, least_holding: float, trusted: bool
) -> None:
    chain, job, layout = series.chain, series.job, series.layout
    spec, mass = chain.spec, series.windows[-1].chain
    weight = spec.start.weight if spec.start else None
    spread = weight and spread_of(Density(weight), chain.space)
    row = int((mass.log_pi >= mass.log_pi.max() - 1e-9).argmax())
    point = start_point(spec) or mass.states.points[row].tolist()
    report.start = {"weight": weight.text} if weight else point[0] if len(point) == 1 else point
    if not job.wants("distance"):
        return
    layout = layout.including(spread.ranges if spread else [(x, x) for x in point])
    if proofs.drift and proofs.drift.witness and not chain.profiles:
        # The bound on the mass outside needs the box of the drift proof, which has its own margins.
        narrow = tuple((below // 4 + 1, above // 4 + 1) for below, above in layout.margins)
        layout = replace(layout.including(layout.ranges()).including(proofs.drift.witness[2]), margins=narrow)
    factors = _margin_factors(
        layout, most_states(chain), (report.gap.truth or 0.0) * float(min(max(spec.steps or [0]), 10**300))
    )
    if len(factors) < 2:
        return _no_distances(
            report, series, "a truncation that holds both the start and the mass is too large"
        )

    def started(factor: float) -> tuple[Truncated, FiniteChain, Law]:
        window = chain.truncate(layout.ranges(factor))
        finite = replace(window.chain, facts=chain.facts, reversible=chain.reversible)
        if weight and spread:
            return window, finite, weighted_law(weight, finite.states, min(spread.outside, 1.0))
        return window, finite, point_law(finite.size, start_row(spec, finite.states, point))

    window, finite, start = started(factors[0])
    outside = (
        proofs.drift.mass_outside(chain.walk, window)
        if proofs.drift and chain.walk and not chain.profiles
        else None
    )
    exterior = chain.exterior(window, outside)
    if not (trusted or exterior or decay.uniform):
        return _no_distances(report, series, "nothing is known of the stationary mass outside a truncation")
    report_distance(
        report,
        spec,
        job,
        finite,
        start,
        decay=decay,
        least_holding=least_holding,
        exterior=exterior,
        narrower=started(factors[1])[1:],
    )
    if not (trusted or (exterior and exterior.mass < 1e-9 and finite.pi_error < _BLURRED)):
        _drop_truths(report, math.inf)
    elif spread and _drop_truths(report, 1e3 * spread.missed):
        job.note(
            "Some true distances are not given: part of the start's weight may lie beyond the truncation."
        )


def _no_distances(report: Report, series: Enlargements, reason: str) -> None:
    spec = series.chain.spec
    report.distance = [Distance(float(k) if spec.continuous_time else int(k)) for k in spec.steps or ()]
    report.mixing = [Mixing(float(epsilon)) for epsilon in spec.epsilon]
    series.job.note(f"Distances are not given: {reason}.")


def _drop_truths(report: Report, level: float) -> bool:
    """Leave out true distances below a level, and the times taken to reach them. Says whether there were any."""
    distances = [*report.distance, *(report.detail.curve if report.detail else ())]
    rows: list[Distance | Mixing] = [row for row in distances if row.truth is not None and row.truth < level]
    rows += [row for row in report.mixing if row.truth is not None and row.epsilon < level]
    for row in rows:
        row.truth = None
    return bool(rows)
