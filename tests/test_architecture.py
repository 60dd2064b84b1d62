"""Rules of the design that the import linter cannot state."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "mcbound"


def claims_made(source):
    """The lines that make a Bound, a Fact that may hold, or a Decay that claims something, or that alter a Bound."""
    found = []
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name, keywords = getattr(call.func, "id", None), {keyword.arg for keyword in call.keywords}
        may_hold = name == "Fact" and getattr(call.args[1], "value", True) not in (None, False)
        alters = name == "replace" and keywords & {"lower", "upper", "facts", "verdict", "rate", "uniform"}
        if (
            name in ("Bound", "WholeChain", "Exterior", "Envelope")
            or may_hold
            or alters
            or (name == "Decay" and call.args)
        ):
            found.append(call.lineno)
    return found


def test_the_scan_finds_each_way_to_make_a_claim():
    source = (
        "Bound(1)\nFact('', True, '')\nFact('', x, '')\nDecay(1.0)\nreplace(b, lower=1)\nFact('', None, '')\nDecay()"
    )
    assert claims_made(source) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("folder", ["search", "estimates", "truncations", "simulation", "analysis"])
def test_only_theorems_and_hypotheses_make_claims(folder):
    claims = {file.name: claims_made(file.read_text()) for file in (PACKAGE / folder).rglob("*.py")}
    assert claims
    assert {name: lines for name, lines in claims.items() if lines} == {}


def test_no_two_modules_share_a_name():
    names = Counter(file.stem for file in PACKAGE.rglob("[!_]*.py"))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_report_with_closed_forms_loads_no_compiler():
    code = (
        "import sys, mcbound.analysis.draws.draws_dispatch, mcbound.analysis.samplers.normal_analysis;"
        "print(sorted({'numba', 'scipy.stats'} & sys.modules.keys()))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], cwd=PACKAGE.parent, capture_output=True, text=True)
    assert loaded.stdout == "[]\n"
