import csv
import json
import socket
import subprocess
import time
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


def test_a_cluster_gives_the_same_reports_without_the_files(mcbound, spawn):
    Path("far").mkdir()
    quiet = {"cwd": "far", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json"
    scheduler = spawn(f"dask scheduler --port 0 {local}", **quiet)
    spawn(f"dask worker --nthreads 2 --no-nanny --local-directory . {local}", **quiet)
    Path("data.csv").write_text("y\n0.1\n0.2\n")
    Path("data.yaml").write_text(
        "params: {k: 1, y: {file: data.csv, column: y}}\n"
        "chain: {kind: birth-death, states: [0, 5], up: 'k * y[0]', down: 'y[1]'}\n"
    )
    sweep = "sweep data.yaml --over k=1,20,2,3 -f json"
    here = mcbound(f"{sweep} -j 1")
    announcement = Path("far/scheduler.json")
    while not (announcement.exists() and announcement.read_text().endswith("}")):
        assert scheduler.poll() is None
        time.sleep(0.1)
    there = mcbound(f"{sweep} --scheduler {json.loads(announcement.read_text())['address']}")
    assert ["error" in json.loads(line) for line in there.stdout.splitlines()] == [False, True, False, False]
    assert (there.exit_code, there.stdout) == (2, here.stdout)


def test_an_absent_scheduler_is_exit_3(mcbound, monkeypatch):
    monkeypatch.setattr("mcbound.cli.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = mcbound(f"sweep coin.yaml --over p=0.1 --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 3
    assert "no Dask scheduler answers" in result.stderr
