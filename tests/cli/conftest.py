import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from mcbound.cli import main

COIN = """\
params: {p: 0.1}
chain:
  kind: matrix
  labels: [heads, tails]
  rows: [[1 - p, p], [p, 1 - p]]
expect:
  gap.truth: {equals: 2*p}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder but for coin.yaml, whose gap is 2p, with the installed command on the PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("MCBOUND_TRACEBACK", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    Path("coin.yaml").write_text(COIN)


@pytest.fixture
def mcbound():
    """Runs a command in this process."""
    return lambda line, **options: CliRunner().invoke(main, line, catch_exceptions=False, **options)


@pytest.fixture
def spawn():
    """Starts a process in a group of its own, which ends with the test."""
    started = []

    def start(line, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        started.append(subprocess.Popen(line.split(), text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass
