"""Sweeps on a Dask cluster that each test starts on this machine."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from mcbound import __file__ as package

LOCAL = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json"
QUIET = {"cwd": "far", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
FAULTS = """
import os, time
from mcbound.cli import cluster_worker

def run(task, run=cluster_worker.run):
    if task.point == "p = 0.2":
        time.sleep(0.2)
        os._exit(1)
    if task.point == "p = 0.25":
        time.sleep(600)
    return run(task)

cluster_worker.run = run
"""


@pytest.fixture
def scheduler(spawn):
    """The scheduler's process, with its `address`. It gives up on a task at the first death."""
    Path("far").mkdir()
    Path("far/faults.py").write_text(FAULTS)
    settings = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    process = spawn(f"dask scheduler --port 0 {LOCAL}", env=os.environ | settings, **QUIET)
    announcement = Path("far/scheduler.json")
    while not (announcement.exists() and announcement.read_text().endswith("}")):
        assert process.poll() is None
        time.sleep(0.1)
    process.address = json.loads(announcement.read_text())["address"]
    return process


@pytest.fixture
def worker(spawn, scheduler):
    return lambda flags, **options: spawn(f"dask worker --local-directory . {LOCAL} {flags}", **QUIET, **options)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_cluster_gives_the_same_reports_without_the_files(mcbound, scheduler, worker):
    worker("--nthreads 2 --no-nanny")
    Path("data.csv").write_text("y\n0.1\n0.2\n")
    Path("data.yaml").write_text(
        "params: {k: 1, y: {file: data.csv, column: y}}\n"
        "chain: {kind: birth-death, states: [0, 5], up: 'k * y[0]', down: 'y[1]'}\n"
    )
    sweep = "sweep data.yaml --over k=1,20,2,3 -f json"
    here, there = mcbound(f"{sweep} -j 1"), mcbound(f"{sweep} --scheduler {scheduler.address}")
    assert ["error" in record for record in parsed(there.stdout)] == [False, True, False, False]
    assert (there.exit_code, there.stdout) == (2, here.stdout)


def test_a_point_that_kills_its_worker_fails_alone(mcbound, scheduler, worker):
    worker("--nthreads 1 --preload faults.py")
    result = mcbound(f"sweep coin.yaml --over p=0.1,0.2,0.3,0.4 -f json --scheduler {scheduler.address}")
    first, killed, *rest = parsed(result.stdout)
    assert (result.exit_code, killed["point"]) == (3, "p = 0.2")
    assert [record["gap"]["truth"] for record in (first, *rest)] == pytest.approx([0.2, 0.6, 0.8])


def test_a_lost_scheduler_is_one_message(spawn, scheduler, worker):
    worker("--nthreads 1 --no-nanny --preload faults.py")
    sweep = spawn(f"mcbound sweep coin.yaml --over p=0.1,0.25,0.3 -f json --scheduler {scheduler.address}")
    assert json.loads(sweep.stdout.readline())["params"] == {"p": 0.1}
    assert any("1/3 done" in line and "running on 1 worker" in line for line in sweep.stderr)
    scheduler.kill()
    (message,) = sweep.stderr.readlines()
    assert "lost the Dask scheduler" in message
    assert "2 of 3 points" in message
    assert sweep.wait() == 3


def test_a_worker_with_other_code_is_refused(mcbound, scheduler, worker):
    shutil.copytree(
        Path(package).parent, "other/mcbound", ignore=shutil.ignore_patterns("__pycache__", "cluster_worker.py")
    )
    worker("--nthreads 1 --no-nanny", env=os.environ | {"PYTHONPATH": str(Path("other").resolve())})
    result = mcbound(f"sweep coin.yaml --over p=0.1,0.3 -q --scheduler {scheduler.address}")
    (message,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (3, "")
    assert "install the same mcbound" in message


def test_an_absent_scheduler_is_exit_3(mcbound, monkeypatch):
    monkeypatch.setattr("mcbound.cli.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = mcbound(f"sweep coin.yaml --over p=0.1 --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 3
    assert "no Dask scheduler answers" in result.stderr
