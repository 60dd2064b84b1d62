"""The examples in the docstrings of formula/ and enclosure/ are true."""

import doctest
import importlib
import pkgutil

import pytest

from mcbound import enclosure, formula

MODULES = [m.name for p in (formula, enclosure) for m in pkgutil.iter_modules(p.__path__, f"{p.__name__}.")]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0
