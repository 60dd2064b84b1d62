"""From spec to JSON, against exact arithmetic: random chains of every kind, and those that once went wrong."""

import os
import random
from fractions import Fraction

import pytest
from references import audit, brute, inventor

import mcbound
from mcbound.errors import InputError, LimitError
from mcbound.job import PARTS, Job
from mcbound.models.kinds import gibbs_kernel as gibbs
from mcbound.models.kinds import independence_kernel as independence

LONG = int(os.environ.get("MCBOUND_LONG", 1))
HAIR = Fraction(1, 10**20)


@pytest.fixture
def operators(monkeypatch):
    """Small kernels go the way of those that are too large to list."""
    monkeypatch.setattr(gibbs, "_LISTED", 0)
    monkeypatch.setattr(independence, "_LISTED", 0)


def audited(spec):
    report = audit.report_of(spec)
    assert not audit.faults(report, brute.Chain(spec))
    return report


@pytest.mark.parametrize("kind", inventor.KINDS)
@pytest.mark.parametrize("seed", range(4 * LONG))
def test_every_figure_agrees_with_exact_arithmetic(kind, seed, request):
    rng = random.Random(f"{kind} {seed}")
    spec, chain = inventor.invent(rng, kind)
    if seed % 2:
        request.getfixturevalue("operators")
    if isinstance(chain, brute.Chain):
        job = Job(only=frozenset([rng.choice(PARTS)])) if seed % 4 == 2 else Job()
        assert not audit.faults(audit.report_of(spec, job), chain), brute.text_of(spec)
    else:
        with pytest.raises(InputError, match=str(chain)):
            audit.report_of(spec)


def test_the_audit_sees_a_bound_that_is_off_by_a_hair():
    spec = {"chain": {"kind": "matrix", "rows": [[Fraction(1, 2)] * 2, [Fraction(1, 4), Fraction(3, 4)]]}}
    report = audited(spec)
    report["gap"]["lower"] = Fraction(3, 4) + HAIR
    report["mixing"][1]["bound"] -= 1
    assert audit.faults(report, brute.Chain(spec)) == ["gap.lower", "mixing.bound"]


def test_beta_is_no_rate_between_whole_times():
    chain = {"kind": "matrix", "rows": [[0, 1, 0], [0, 0, 2], [2, 0, 0]], "time": "continuous"}
    report = audited({"chain": chain, "start": 0, "steps": [Fraction(1, 20)], "epsilon": [Fraction(2, 5)]})
    assert report["beta"]["bound"] < 0.1175


ROUND = [{"to": {"x": f"(x + {by}) % 4"}, "prob": "half"} for by in (1, -1)]


@pytest.mark.parametrize("hair", [0, HAIR, HAIR**20])
@pytest.mark.parametrize(
    "chain",
    [
        {"kind": "star", "leaves": 2, "weight": "half - hair", "back": 1},
        {"kind": "star", "leaves": 2, "weight": "half", "back": "1 - hair"},
        {"kind": "birth-death", "states": [0, 1], "up": "1 - hair", "down": 1},
        {"kind": "metropolis", "integers": {"x": [0, 3]}, "target": "1 + hair*x", "proposal": {"moves": ROUND}},
    ],
)
def test_the_faintest_holding_breaks_a_period(chain, hair):
    report = audited({"params": {"half": Fraction(1, 2), "hair": hair}, "chain": chain})
    assert report["chain"]["period"] == (1 if hair else 2)


@pytest.mark.parametrize(
    "chain",
    [
        {"kind": "star", "leaves": 1500, "weight": "2^-i", "back": 1},
        {"kind": "birth-death", "states": [0, 1], "up": "sin(1)^2 + cos(1)^2 - exp(-9000)", "down": 1},
    ],
)
def test_no_period_is_claimed_where_holding_is_undecided(chain):
    report = audit.report_of({"chain": chain}, Job(only=frozenset(["proof"])))
    assert report["chain"]["period"] is None
    assert (report["beta"]["lower"] or 0) < 1


@pytest.mark.usefixtures("operators")
@pytest.mark.parametrize("lazy", [1 - Fraction(1, 10**15), 1 - HAIR])
def test_a_very_lazy_operator_keeps_its_moves(lazy):
    chain = {"kind": "metropolis", "integers": {"x": [1, 4]}, "target": "x", "proposal": {"independent": 1}}
    assert audited({"chain": chain | {"lazy": lazy}})["gap"]["truth"] > 0


@pytest.mark.usefixtures("operators")
def test_an_independence_sampler_whose_proposal_has_light_tails():
    chain = {"kind": "metropolis", "integers": {"x": [1, 9]}, "target": "x", "proposal": {"independent": "p**x"}}
    assert 0 < audited({"params": {"p": Fraction(1, 10**5)}, "chain": chain})["gap"]["truth"] < 1e-39


@pytest.mark.parametrize(
    "chain",
    [
        {"kind": "birth-death", "states": [0, 3], "up": "p", "down": "p"},
        {"kind": "birth-death", "states": [0, 3], "up": "q", "down": "q", "lazy": 1 - HAIR**20},
        {"kind": "matrix", "rows": [[0, 10**120, 0], [0, 0, 10**119], [10**120, 1, 0]], "time": "continuous"},
    ],
)
def test_rates_at_the_ends_of_the_floats(chain):
    assert audited({"params": {"p": HAIR**20, "q": Fraction(1, 2)}, "chain": chain})["gap"]["upper"] > 0


@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        ([[0, 1, 0], [1, 0, 1], [0, 1, 0]], [1 + Fraction(3, 10**8), 2, 1 - Fraction(2, 10**8)]),
        ([[7, HAIR**2, HAIR], [1, 1, 0], [3, 0, 1]], [21, HAIR**2, HAIR]),
    ],
)
def test_a_start_very_near_pi(rows, weights):
    chain = {"kind": "matrix", "rows": rows, "normalize": True}
    spec = {"params": {"w": weights}, "chain": chain, "start": {"weight": "w[x]"}, "steps": [0, 1, 50]}
    assert all(row["truth"] for row in audited(spec)["distance"])


def test_a_log_target_whose_differences_floats_cannot_hold():
    chain = {"kind": "metropolis", "integers": {"x": [0, 3]}}
    with pytest.raises(LimitError, match="take a constant off"):
        audit.report_of({"chain": chain | {"log_target": "1e18 + x"}})
    notes = audit.report_of({"chain": chain | {"log_target": "-1e18*x"}})["notes"]
    assert any("may be wrong" in note for note in notes)


def test_a_proposal_beyond_a_finite_target_is_a_rejection_and_no_way_out():
    chain = {"kind": "metropolis", "integers": {"x": [1, "inf"]}, "target": "x <= 2"}
    report = mcbound.bound({"chain": chain | {"proposal": {"independent": "2^-x"}}})
    assert report.chain.states == 2 and report.chain.holding == pytest.approx(0.75)
    assert report.gap.lower <= 0.5 <= report.gap.upper < report.gap.lower + 1e-6
