import csv
import json
from importlib import import_module
from pathlib import Path

import pytest


def column(result, name):
    return [row[name] for row in csv.DictReader(result.stdout.splitlines())]


def test_a_grid_is_exact(mcbound):
    result = mcbound("sweep coin.yaml --over p=0.1:0.4:4 -f csv -j 1")
    assert result.exit_code == 0
    assert column(result, "params.p") == ["0.1", "0.2", "0.3", "0.4"]
    assert list(map(float, column(result, "gap.truth"))) == pytest.approx([0.2, 0.4, 0.6, 0.8])


def test_every_combination_with_a_table_and_a_plot(mcbound):
    Path("two.yaml").write_text("params: {p: 0.1, q: 0.1}\nchain: {kind: matrix, rows: [[1 - p, p], [q, 1 - q]]}")
    result = mcbound("sweep two.yaml --over p=0.1,1/4 --over q=0.5,min(0.3,1) --plot s.svg -j 1")
    rows = [line.split() for line in result.stdout.splitlines()[4:8]]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("0.1", "0.5", "0.6"),
        ("0.1", "0.3", "0.4"),
        ("0.25", "0.5", "0.75"),
        ("0.25", "0.3", "0.55"),
    ]
    assert "p = 0.25, q = 0.3" in Path("s.svg").read_text()


def test_expectations_are_checked_at_each_point(mcbound):
    Path("coin.yaml").write_text(Path("coin.yaml").read_text().replace("2*p", "0.2"))
    result = mcbound("sweep coin.yaml --over p=0.1,0.2 -j 1")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert line.startswith("coin.yaml:7")
    assert line.endswith("(at p = 0.2)")


def test_a_bad_point_does_not_stop_the_rest(mcbound):
    result = mcbound("sweep coin.yaml --over p=2,0.1 -f json -j 1")
    bad, good = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, bad["point"], good["params"]) == (2, "p = 2", {"p": 0.1})


@pytest.mark.parametrize("over", ["p", "p=0:1", "p=0:1:0", "p=a:b:3", "p=1 --over p=2", "p=1 --set p=2", "q=1,2,3"])
def test_bad_ranges_get_one_message(mcbound, over):
    result = mcbound(f"sweep coin.yaml -j 1 --over {over}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.lower().count("error") == 1


@pytest.mark.parametrize("over", ["p=0:1:100001", "p=0:1:1e30", "p=0:1:1000 --over q=0:1:1_000"])
def test_too_many_points_are_counted(mcbound, over):
    assert "points, and a sweep has 100,000 at most" in mcbound(f"sweep coin.yaml --over {over}").stderr


def test_a_grid_may_reach_the_limit(mcbound, monkeypatch):
    monkeypatch.setattr(import_module("mcbound.cli.sweep"), "_values", lambda text: ["0.1"])
    assert mcbound("sweep coin.yaml --over p=0.1:0.2:100000 --only spectrum").exit_code == 0


def test_any_figure_can_be_followed(mcbound):
    done = mcbound("sweep coin.yaml --over p=0.1,0.25 --figure spectrum.relaxation_time --figure mixing.0 --plot a.svg")
    assert "spectrum.relaxation_time p truth 0.1 5 0.25 2 mixing.0 p proved truth 0.1 = 4 4 " in " ".join(
        done.stdout.split()
    )
    assert "spectrum.relaxation_time" in Path("a.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--figure gap.trut", "did you mean gap.truth?"),
        ("--figure chain.kind", "not a number"),
        ("--figure mixing", "such as mixing.0"),
        ("--figure spectrum", "holds several figures"),
        ("--figure mixing.0 --only spectrum", "needs distance"),
    ],
)
def test_a_mistaken_figure_is_refused(mcbound, options, message):
    done = mcbound(f"sweep coin.yaml --over p=0.1,0.25 {options}")
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_plot_warns_of_the_points_that_failed(mcbound):
    assert "a.svg: warning: no report at p = 2" in mcbound("sweep coin.yaml --over p=0.1,2 --plot a.svg").stderr


def test_an_entry_that_is_for_another_time_at_each_point_is_flagged(mcbound):
    done = mcbound("sweep coin.yaml --over p=0.01,0.25 --figure distance.1 --figure stationary.0 --plot a.svg -j 1")
    for text in (done.stdout, done.stderr):
        assert "distance.1 is not for the same time" in text and "stationary.0 is not" not in text
