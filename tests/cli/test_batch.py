"""Real processes. `stuck.yaml` reads a named pipe, so it runs for exactly as long as a test wants."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest


@pytest.fixture(autouse=True)
def stuck(project):
    os.mkfifo("pipe.csv")
    Path("stuck.yaml").write_text("chain: {kind: matrix, file: pipe.csv}")


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def test_results_stream_in_input_order_and_do_not_depend_on_jobs(mcbound, spawn):
    process = spawn("mcbound bound coin.yaml stuck.yaml coin.yaml -f json -j 2")
    first = process.stdout.readline()
    Path("pipe.csv").write_text("0.5,0.5\n0.5,0.5\n")
    second, third = process.stdout.readlines()
    assert process.wait() == 0
    assert json.loads(second)["spec"] == "stuck.yaml"
    assert first == third == mcbound("bound coin.yaml -f json").stdout


def test_the_time_limit_stops_one_spec(mcbound):
    result = mcbound("bound stuck.yaml missing.yaml -f json -j 1 --timeout 1")
    stopped, following = parsed(result.stdout)
    assert result.exit_code == 3
    assert "time limit of 1 s" in stopped["error"]["message"]
    assert "cannot read" in following["error"]["message"]


def test_a_killed_worker_loses_one_spec(spawn):
    process = spawn("mcbound bound stuck.yaml coin.yaml -f json -j 1 --timeout 600")
    with open("pipe.csv", "w"):
        (worker,) = (child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline()))
        worker.kill()
        out, err = process.communicate()
    lost, done = parsed(out)
    assert process.returncode == 3
    assert "killed" in lost["error"]["message"]
    assert done["spec"] == "coin.yaml"
    assert "Traceback" not in err


@pytest.mark.parametrize(("workers", "stop"), [("", signal.SIGTERM), ("--timeout 600", signal.SIGINT)])
def test_an_interruption_keeps_the_finished_results(spawn, workers, stop):
    process = spawn(f"mcbound bound coin.yaml missing.yaml stuck.yaml -o out.json -q -j 1 {workers}")
    assert "missing.yaml" in process.stderr.readline()
    with open("pipe.csv", "w"):
        os.killpg(process.pid, stop)
        assert process.stderr.read() == "Interrupted.\n"  # and so no worker is left, holding the pipe open
    assert process.wait() == 130
    assert [record["spec"] for record in parsed(Path("out.json").read_text())] == ["coin.yaml", "missing.yaml"]


EARLY = """
import os, runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                os.kill(os.getpid(), signal.SIGINT)
            except BaseException as error:  # as compiled modules do
                raise ImportError(name) from error

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
sys.argv = "mcbound bound coin.yaml coin.yaml -j 1".split()
runpy.run_module("mcbound", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["mcbound.errors", "click", "numpy", "mcbound.analysis"])
def test_an_interruption_during_an_import(module):
    run = subprocess.run([sys.executable, "-c", EARLY.format(module=module)], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (130, "", "Interrupted.\n")


@pytest.mark.parametrize("command", ["bound missing.yaml coin.yaml -f json -q", "sample coin.yaml --steps 100000"])
def test_a_closed_pipe_ends_quietly(spawn, command):
    process = spawn(f"mcbound {command}")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)
