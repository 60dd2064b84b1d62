"""The request to keep freed memory, where the C library cannot take it."""

import ctypes
import sys
from unittest.mock import Mock

import pytest

from mcbound import cli


@pytest.mark.parametrize(
    ("platform", "library", "loads"),
    [("darwin", None, 0), ("win32", None, 0), ("linux", object(), 1), ("linux", OSError("static"), 1)],
)
def test_other_c_libraries_are_left_alone(platform, library, loads, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "CDLL", load := Mock(side_effect=[library]))
        patch.setattr(sys, "platform", platform)
        cli._reuse_freed_memory()
    assert load.call_count == loads
