"""Means, their standard errors, autocorrelation times and the acceptance rate, from independent long runs."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mcbound.errors import InputError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.samplers.burn_in import Settled
from mcbound.numerics.arrays import Bools, Floats
from mcbound.results import Observable
from mcbound.simulation.replicates import Replicates
from mcbound.simulation.simulator import Simulator

_SECONDS, _CHAINS = 6.0, 32
_RECORDS = (200, 30_000)
"""The fewest and the most records of one run."""
_PER_SETTLING = 40
"""Records in the time that a run needs to forget its start."""
_FAR = np.array([1e5, 1e9])
"""The two distances, in spreads of the runs, at which a moment's tail is compared."""
_CHUNK = 1 << 20
"""The most coordinates that a run holds at once."""


def run_averages(
    replicates: Replicates, settled: Settled, names: Sequence[str]
) -> tuple[dict[str, Observable], Estimate | None]:
    """Return each observable's figures, and the acceptance rate if there are proposals."""
    simulator, size = replicates.simulator, settled.states.shape[1]
    thin = replicates.rounded(settled.time / _PER_SETTLING)
    each = _CHAINS * (thin * simulator.cost + 1e-8 * size * (1 + len(names)))
    count = int(np.clip(_SECONDS * replicates.job.effort / each, _RECORDS[0], _RECORDS[1] * replicates.job.effort))
    count = count if names else min(count, 1000)

    def run(index: int, rng: np.random.Generator) -> tuple[Floats, int, int]:
        warm_up = np.array([replicates.rounded(3 * settled.time)])
        state = simulator.run(settled.states[index % len(settled.states)], warm_up, rng).states[0]
        values, proposed, accepted, block = [], 0, 0, max(1, _CHUNK // size)
        for done in range(0, count, block):
            part = simulator.run(state, thin * np.arange(1.0, min(block, count - done) + 1), rng)
            values.append(simulator.observe(part.states))
            state, proposed, accepted = part.states[-1], proposed + part.proposed, accepted + part.accepted
        return np.vstack(values), proposed, accepted

    runs = replicates.each("long runs", _CHAINS, run)
    values = np.array([found[0] for found in runs])
    figures = {name: Observable() for name in names}
    for k, (name, diverges) in enumerate(zip(names, _diverging(simulator, settled.states, len(names)), strict=True)):
        if diverges:
            replicates.job.note(
                f"The figures of `{name}` are not given: far out, its square outgrows the target's fall."
            )
        else:
            figures[name] = _figures(name, values[:, :, k], thin, replicates)
    rates = np.array([accepted / proposed for _, proposed, accepted in runs if proposed])
    return figures, Estimate(float(rates.mean()), _standard_error(rates)) if len(rates) > 1 else None


@np.errstate(all="ignore")
def _diverging(simulator: Simulator, states: Floats, count: int) -> Bools:
    """Whether each observable's second moment diverges along some axis, where no run would show it."""
    found, spread = np.zeros(count, dtype=bool), np.ceil(states.std(axis=0)) + 1
    for axis, sign in itertools.product(range(min(len(spread), 50) * bool(count)), (1, -1)):
        points = np.tile(states[0], (2, 1))
        points[:, axis] += sign * spread[axis] * _FAR
        levels = simulator.log_target(points)
        if np.isfinite(levels).all() and levels[1] < levels[0]:
            with suppress(InputError):
                terms = (levels + np.log(_FAR))[:, None] + 2 * np.log(np.abs(simulator.observe(points)))
                found |= terms[1] > terms[0] - 0.5
    return found


def _standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values)))


@np.errstate(all="ignore")
def _figures(name: str, values: Floats, thin: float, replicates: Replicates) -> Observable:
    """`values` has a row for each run."""
    note, mean = replicates.job.note, float(values.mean())
    if values.min() == values.max():
        note(f"`{name}` never changed in the simulation. If it can, that is too rare for these runs to measure.")
        return Observable(float(values.flat[0]))
    squares = ((values - mean) ** 2).mean(axis=1)
    if _has_heavy_tail(values) or (not squares.max() < squares.sum() / 4 and len(np.unique(values)) != 2):
        note(f"The figures of `{name}` are not given: a few values dominate, so they may be infinite or need --effort.")
        return Observable()
    variance, time = float(squares.mean()), autocorrelation_time(values - mean)
    if time > values.shape[1] / 4:
        note(f"The figures of `{name}` are not given: separate runs disagree about its mean.")
        return Observable()
    error = max(math.sqrt(variance * time / values.size), _standard_error(values.mean(axis=1)))
    # Records that are nearly independent cannot show a time that is shorter than their spacing.
    is_seen = time >= 3 or (thin == 1 and not replicates.continuous_time)
    errors = {"mean": error, "variance": _standard_error(squares)}
    errors |= {"autocorrelation_time": thin * time * math.sqrt(20 * time / values.size)} if is_seen else {}
    return Observable(mean, variance, thin * time if is_seen else None, errors, error=error)


def _has_heavy_tail(values: Floats) -> bool:
    """Whether the far quantiles grow like those of a power law with an index below about 2.5."""
    near, middle, far = np.quantile(np.abs(values - np.median(values)), [0.9, 0.99, 0.999])
    return bool(0 < 2.5 * near < middle < far / 2)


def autocorrelation_time(centred: Floats) -> float:
    """Return 1 plus twice the sum of the rows' autocorrelations, cut off by Geyer's initial monotone sequence."""
    length = centred.shape[1]
    power = (np.abs(np.fft.rfft(centred, 2 * length)) ** 2).mean(axis=0)
    covariances = np.fft.irfft(power)[: length - length % 2]
    pairs = np.minimum.accumulate(covariances.reshape(-1, 2).sum(axis=1)).clip(min=0)
    return max(float(2 * pairs.sum() / covariances[0] - 1), 0.0)


def means_over_time(replicates: Replicates, start: Floats, times: Floats) -> tuple[Floats, Floats]:
    """Return each observable's mean at these rising times, and its standard error. Times out of reach get NaN."""
    simulator = replicates.simulator
    near = times[times <= replicates.longest(_SECONDS / 3, 40)]
    means, errors = np.full((2, len(times), simulator.observe(start[None]).shape[1]), np.nan)
    if len(near):
        count = replicates.affordable(_SECONDS / 3, near[-1], 40, 2000, 2e-8 * len(start) * len(near))
        runs = replicates.each(
            "warm-ups", count, lambda _, rng: simulator.observe(simulator.run(start, near, rng).states)
        )
        means[: len(near)], errors[: len(near)] = np.mean(runs, axis=0), np.std(runs, axis=0) / math.sqrt(count - 1)
    return means, errors
