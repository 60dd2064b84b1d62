"""Holding a report to the figures of an earlier one."""

import shutil
from pathlib import Path

import pytest
from report.handmade import queue, ruin, tandem

from mcbound.baseline import Baseline, compare, figures, own_errors
from mcbound.errors import InputError
from mcbound.job import PARTS
from mcbound.report.json_report import as_record

ALL = frozenset(PARTS)


def regressions(changes, before=(), tolerances=()):
    stored = figures(as_record(queue()))
    verdicts = compare(stored | dict(before), stored | changes, ALL, tolerances)
    return [message for message in verdicts.values() if message]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"gap.lower": 0.0101021, "gap.upper": 0.0101021, "beta.bound": 0.9, "mixing.0.bound": 7},
        {"bounds.eta.constant": 9, "bounds.eta.gap": 0.002, "mixing.0.paths": 500},
        {"bounds.kappa.status": "proved", "bounds.kappa.constant": 70},
        {"bounds.tuned.gap": 0.01},
        {"gap.truth": 0.010102052},
        {"distance.0.steps": 100, "distance.0.paths": 0.6, "distance.0.bound": 0.015, "distance.0.truth": 0.015475},
    ],
)
def test_the_same_or_better_is_no_regression(changes):
    assert regressions(changes) == []


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("gap.lower", 0.01, "is looser: was 0.010102049999999998, now 0.01"),
        ("gap.lower", 0.0, "lost its proof"),
        ("gap.upper", "inf", "lost its proof"),
        ("mixing.0.bound", 9, "is looser: was 8, now 9"),
        ("mixing.0.bound", None, "lost its proof: was 8, now null"),
        ("mixing.1.paths", 4000, "is looser"),
        ("bounds.eta.constant", 11, "is looser"),
        ("bounds.eta.gap", 0.001, "is looser"),
        ("bounds.kappa.constant", 70, "changed"),
        ("gap.truth", 0.02, "changed: was 0.0101020514, now 0.02"),
        ("gap.truth", None, "changed"),
        ("chain.reversible", False, "changed: was true, now false"),
    ],
)
def test_regressions(path, value, message):
    (found,) = regressions({path: value})
    assert found.startswith(f"{path} {message}")


def test_a_proof_that_becomes_an_estimate_is_a_regression():
    assert regressions({"bounds.eta.status": "estimated"}) == [
        'bounds.eta.status lost its proof: was "proved", now "estimated"'
    ]


def test_tolerances():
    changes = {"gap.truth": 0.0101, "mixing.1.truth": 125}
    assert len(regressions(changes, tolerances=[("*", 1e-3)])) == 1
    assert regressions(changes, tolerances=[("*", 1e-3), ("mixing.*", 0.05)]) == []
    assert regressions({"observe.queue.mean": 1e-17}, {"observe.queue.mean": -3e-17}) == []
    assert regressions({"gap.truth": 1e-40}, {"gap.truth": 2e-40})


def test_a_baseline_of_format_1_still_opens(tmp_path):
    """Users keep these files for years. The stored one is never regenerated."""
    baseline = Baseline(Path(shutil.copy(Path(__file__).parent / "baseline-1.json", tmp_path)), update=False)
    report = queue()
    report.mixing[1].truth = 124
    verdicts = baseline.judge(str(tmp_path / "queue.yaml"), {}, as_record(report), ALL)
    assert len(verdicts) > 40
    assert list(filter(None, verdicts.values())) == ["mixing.1.truth changed: was 123, now 124"]


@pytest.mark.parametrize("text", ["", "[1]", '{"format": 1, "specs": {"a": 1}}', '{"format": 2}'])
def test_other_files_are_not_taken_for_baselines(tmp_path, text):
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(InputError, match=r"not a baseline|upgrade"):
        Baseline(tmp_path / "b.json", update=True)


def test_an_estimate_may_move_by_its_own_error_but_not_far():
    def verdict(truth, error):
        record = {"gap": {"truth": truth, "error": error}}
        return compare({"gap.truth": 0.5}, figures(record), frozenset(["spectrum"]), (), own_errors(record))

    assert verdict(0.50001, 2e-5) == {"gap.truth": None}
    assert "changed" in verdict(0.50001, 5e-6)["gap.truth"]
    assert "changed" in verdict(0.501, 0.01)["gap.truth"]


@pytest.mark.parametrize(
    ("report", "changes", "message"),
    [
        (tandem, {"observe.debt.lower": -3.05, "observe.debt.upper": -2.95, "mixing.0.lower": 2.915}, None),
        (tandem, {"observe.debt.lower": -3.2}, "observe.debt.lower is looser"),
        (tandem, {"observe.debt.upper": None}, "observe.debt.upper lost its proof"),
        (tandem, {"mixing.0.lower": 2.8}, "mixing.0.lower is looser"),
        (tandem, {"observe.debt.transient.1": -1.3}, "observe.debt.transient.1 changed"),
        (tandem, {"observe.debt.steps.1": 5.0, "observe.debt.transient.1": -1.3}, None),
        (ruin, {"reach.over.time.upper": 22}, "reach.over.time.upper is looser"),
        (ruin, {"reach.rich.time.lower": 5.0}, "reach.rich.time.lower is looser"),
        (ruin, {"reach.over.by.0": 0.2}, "reach.over.by.0 changed"),
        (ruin, {"absorption.probability.2.1.truth": 0.4}, "absorption.probability.2.1.truth changed"),
    ],
)
def test_means_and_first_passage_are_held_too(report, changes, message):
    stored = figures(as_record(report()))
    found = [text.partition(":")[0] for text in compare(stored, stored | changes, ALL).values() if text]
    assert found == [message] * bool(message)


def test_a_large_chain_stores_no_single_states():
    assert not [path for path in figures(as_record(tandem())) if path.startswith("stationary")]
