"""Hold a JSON report, read digit for digit, against the brute-force chain."""

import json
import math
import warnings
from fractions import Fraction

from flint import ctx
from references import brute

from mcbound.analysis import analyse
from mcbound.job import Job
from mcbound.report.json_report import as_record, json_line
from mcbound.spec.load import load_spec

SLACK = Fraction(1, 10**330)
"""The reference's own error is far less, and every positive float is more."""


def report_of(spec, job=None):
    with warnings.catch_warnings(action="error"):
        report = analyse(load_spec("-", text=brute.text_of(spec)), job or Job())
    return json.loads(json_line(as_record(report)).replace('"inf"', "Infinity"), parse_float=Fraction)


def faults(report, chain):
    """Each figure that is false, or that is computed and far from the truth."""
    with ctx.workprec(chain.bits):
        parts = (_structure, _spectrum, _paths, _distances, _mixing, _observed)
        return [name for part in parts for name, holds in part(report, chain) if not holds]


def _below(low, high):
    return low is None or high is None or high == math.inf or low <= high + SLACK


def _near(value, truth, rel=1e-5, floor=1e-279):
    return value is None or abs(value - truth) <= Fraction(rel) * abs(truth) + Fraction(floor)


def _structure(report, chain):
    found = report["chain"]
    yield "states", found["states"] == chain.size
    yield "reversible", found["reversible"] in (None, chain.reversible)
    yield "period", found["period"] == chain.period
    yield "holding", _near(found["holding"], chain.holding, 0, 1e-9)


def _spectrum(report, chain):
    gap, beta = report["gap"], report["beta"]
    yield "gap.lower", _below(gap["lower"], chain.gap)
    yield "gap.upper", _below(chain.gap, gap["upper"])
    yield "beta.lower", _below(beta["lower"], chain.beta)
    yield "beta.bound", _below(chain.beta, beta["bound"])
    yield "beta.margin_lower", _below(beta["margin_lower"], 1 - chain.beta)
    yield "gap.truth", _near(gap["truth"], chain.gap)
    yield "beta.truth", _near(beta["truth"], chain.beta, floor=1e-7)
    yield "beta.margin", _near(beta["margin"], 1 - chain.beta, 1e-3)
    yield "slem", _near(report["spectrum"]["slem"], chain.slem, floor=1e-3)
    if (time := report["spectrum"]["relaxation_time"]) and not chain.continuous:
        yield "relaxation_time", _near(0 if time == math.inf else 1 / time, 1 - chain.slem, 1e-3)


def _paths(report, chain):
    truths = chain.congestion(report["paths"]) if report["paths"] else {}
    for name, bound in report["bounds"].items():
        if bound and bound["status"] == "proved":
            yield f"{name}.gap", _below(bound["gap"], chain.gap)
            if name in truths:
                yield (f"{name}.constant", truths[name] <= bound["constant"] <= truths[name] * Fraction("1.0001"))


def _claims(report):
    return ("bound", "paths") if report["paths_status"] == "proved" else ("bound",)


def _distances(report, chain):
    for row in report["distance"]:
        truth = chain.distance(row["steps"])
        for claim in _claims(report):
            yield f"distance.{claim}", _below(truth, row[claim])
        yield "distance.truth", _near(row["truth"], truth, 1e-3, 1e-13 if row["truth"] == 0 else 0)


def _mixing(report, chain):
    for row in report["mixing"]:
        epsilon, time = row["epsilon"], row["truth"]
        for claim in _claims(report):
            if row[claim] not in (None, math.inf):
                yield (
                    f"mixing.{claim}",
                    chain.distance(row[claim]) < epsilon + (SLACK if chain.continuous else -SLACK),
                )
        if time == math.inf:
            yield "mixing.truth", chain.distance(10**300) >= epsilon * (1 - Fraction(1, 10**9))
        elif time is not None:
            early, late = time * Fraction("0.9999"), time * Fraction("1.0001")
            if not chain.continuous:
                early, late = math.ceil(early) - 1, math.floor(late)
            yield (
                "mixing.truth",
                chain.distance(late) < epsilon * Fraction("1.000001") + Fraction(1, 10**13) * (time < 9),
            )
            yield "mixing.truth", time == 0 or chain.distance(early) > epsilon * Fraction("0.999999")


def _observed(report, chain):
    for name, found in report["observe"].items():
        mean, variance, asymptotic = chain.observed(chain.spec["observe"][name])
        yield "mean", _near(found["mean"], mean)
        yield "variance", _near(found["variance"], variance, 1e-3, 1e-279 + 1e-22 * mean**2)
        if variance > 1e-22 * mean**2:
            time = found["autocorrelation_time"]
            yield ("autocorrelation_time", _near(time, asymptotic / variance, 1e-3, 0 if chain.continuous else 1e-7))
