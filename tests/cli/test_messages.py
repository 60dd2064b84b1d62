"""What goes to standard error."""

import os
import sys

import pytest

from mcbound.cli import messages


@pytest.mark.parametrize(("error", "words"), [(ZeroDivisionError("x\ny"), "internal error"), (MemoryError(), "memory")])
def test_a_crash_is_one_line_and_exit_3(mcbound, monkeypatch, error, words):
    def crash(spec, job):
        raise error

    monkeypatch.setattr("mcbound.analysis.analyse", crash)
    result = mcbound("bound coin.yaml missing.yaml -j 1")
    assert result.exit_code == 3
    assert words in result.stderr.splitlines()[0]
    assert len(result.stderr.splitlines()) == 2
    assert "Traceback" in mcbound("bound coin.yaml", env={"MCBOUND_TRACEBACK": "1"}).stderr


def test_long_work_shows_progress_on_standard_error(monkeypatch):
    monkeypatch.setattr(messages, "_PATIENCE", 0.05)
    reading, writing = os.pipe()
    with open(reading) as log, open(writing, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        progress = messages.Progress(3)
        progress.stage("a.yaml", "the gap")
        line = log.readline()
        progress.close()
    assert "0/3 done. a.yaml: the gap" in line
