"""Every proved figure in the JSON report of a random whole spec is true, and every computed one is close."""

import json
import math
import os
from collections import Counter

from references import oracle
from references.whole_specs import draw

import mcbound

LONG = int(os.environ.get("MCBOUND_LONG", 1))
FIRST = int(os.environ.get("MCBOUND_SEED", 100))
ROUNDING = 1e-9
"""The oracle's own error."""
LONGEST = 10**6
"""The oracle's powers of P keep to that error up to this time."""


def at_most(low, high):
    return low is None or high is None or low <= high + ROUNDING * (1 + abs(high))


def spectral_claims(report, chain):
    gap, beta = report["gap"], report["beta"]
    yield "gap.lower", at_most(gap["lower"], chain.gap_at_most)
    yield "gap.upper", at_most(chain.gap_at_least, gap["upper"])
    yield "gap.truth", at_most(0.99 * chain.gap_at_least, gap["truth"])
    yield "gap.truth", at_most(gap["truth"], 1.01 * chain.gap_at_most)
    yield "beta.bound", at_most(chain.beta_at_least, beta["bound"])
    yield "beta.margin_lower", at_most(beta["margin_lower"], 1 - chain.beta_at_least)
    yield "beta.lower", at_most(beta["lower"], chain.beta_at_least if chain.finite else 1)


def path_claims(report, chain):
    proved = {name: bound for name, bound in report["bounds"].items() if bound and bound["status"] == "proved"}
    least = chain.constants_at_least(report["paths"]) if proved else {}
    for name, bound in proved.items():
        yield f"bounds.{name}.gap", at_most(bound["gap"], chain.gap_at_most)
        yield f"bounds.{name}.constant", at_most(least.get(name), bound["constant"])


def distance_claims(report, chain):
    columns = ["bound", "paths"] if report["paths_status"] == "proved" else ["bound"]
    for row in (row for row in report["distance"] if row["steps"] < LONGEST):
        distance = chain.distance(report["start"], row["steps"])
        for column in columns:
            yield f"distance.{column}", at_most(distance, row[column])
        yield "distance.truth", row["truth"] is None or abs(row["truth"] - distance) <= 0.01 * distance + 1e-8
    for row in report["mixing"]:
        for column in columns:
            if row[column] is not None and row[column] < LONGEST:
                yield f"mixing.{column}", at_most(chain.distance(report["start"], row[column]), row["epsilon"])


def false_claims(report, spec):
    """The names of the figures that the oracle contradicts."""
    try:
        chain = oracle.Chain(spec)
    except (oracle.Tie, oracle.Transient):
        return []
    except oracle.NoChain:
        proved = report["gap"]["lower"] > 0 or any(row["bound"] is not None for row in report["mixing"])
        return ["a proof about no chain"] * proved
    if report["chain"]["states"] != (len(chain.pi) if chain.finite else math.inf):
        return ["chain.states"] * (report["gap"]["lower"] > 0 or report["chain"]["states"] < math.inf)
    parts = (spectral_claims, path_claims, distance_claims)
    return [name for part in parts for name, holds in part(report, chain) if not holds]


def test_every_figure_of_a_whole_spec_holds(capsys):
    seeds, counts, wrong = range(FIRST, FIRST + 100 * LONG), Counter(), []
    for seed in seeds:
        spec = draw(seed)
        try:
            text = mcbound.bound(spec).render("json")
        except (mcbound.InputError, mcbound.LimitError):
            counts["refused"] += 1
            continue
        report = json.loads(text.replace('"inf"', "Infinity"))
        counts[f"{report['chain']['space']} {'proved' if report['gap']['method'] else 'estimated'}"] += 1
        if names := false_claims(report, spec):
            wrong.append((seed, spec, names))
    with capsys.disabled():
        print(f"\n{len(seeds)} whole specs: {dict(sorted(counts.items()))}, {len(wrong)} wrong")
    assert not wrong
    assert counts["finite proved"] >= 0.4 * len(seeds)
    assert counts["countable proved"] >= 0.08 * len(seeds)
