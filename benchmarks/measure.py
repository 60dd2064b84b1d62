"""Run whole processes, and measure them. Imports stay light: a child's peak memory starts at its parent's."""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


class Failure(Exception):
    """A process failed, so its row has no figures."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""
    output: str

    @property
    def report(self):
        return json.loads(self.output)


def measure(command, repeats=1):
    """The fastest of so many runs."""
    return min((_once([str(part) for part in command]) for _ in range(repeats)), key=lambda run: run.seconds)


def _once(command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failure(f"exit {process.returncode} from {' '.join(command)}\n{errors.read()[-2000:]}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Run(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())


def capped(command):
    """The command, killed at 300 s of CPU time and refused memory past 6 GB."""
    return ["sh", "-c", 'ulimit -t 300; ulimit -d 6000000; exec "$@"', "sh", *command]


def mcbound(*arguments):
    return [Path(sys.executable).with_name("mcbound"), *arguments]


def bound(spec, only=None):
    return mcbound("bound", spec, "--format", "json", *(("--only", only) if only else ()))


def baseline(name, *arguments, python=sys.executable):
    return [python, HERE / "baselines" / f"{name}.py", *arguments]


@cache
def peers_python():
    """The interpreter that has the peers, set up in build/peers when first needed."""
    home, wanted = ROOT / "build" / "peers", HERE / "requirements.txt"
    python, installed = home / "bin" / "python", home / wanted.name
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"Installing the peers in {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
        measure([python, "-m", "pip", "install", "--quiet", "--requirement", wanted])
        installed.write_text(wanted.read_text())
    return python
