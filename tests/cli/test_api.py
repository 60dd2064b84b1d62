import json
import pickle
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from mcbound import InputError, Report, bound

ROWS = [[0.9, 0.1], [0.1, 0.9]]


@pytest.mark.parametrize(
    "spec",
    ["coin.yaml", Path("coin.yaml"), {"chain": {"kind": "matrix", "rows": ROWS}}, np.array(ROWS), csr_array(ROWS)],
)
def test_every_way_to_give_a_chain(spec):
    gap = bound(spec).gap
    assert 0.1999 < gap.lower <= 0.2 <= gap.upper < 0.2001


def test_a_graph_is_its_random_walk():
    assert bound(nx.cycle_graph(7), only="spectrum").gap.truth == pytest.approx(1 - np.cos(2 * np.pi / 7))


@pytest.mark.parametrize("p", [0.25, np.float64(0.25), Fraction(1, 4), "1/4"])
def test_params(p):
    assert bound("coin.yaml", params={"p": p}, only=["spectrum"]).gap.truth == pytest.approx(0.5)


def test_it_is_the_report_of_the_command(mcbound):
    report = bound("coin.yaml")
    assert isinstance(report, Report)
    assert report.to_dict() == json.loads(mcbound("bound coin.yaml -f json").stdout)
    assert f"{report}\n" == mcbound("bound coin.yaml").stdout
    for format in ("json", "csv", "markdown", "latex"):
        assert report.render(format, explain=True) == mcbound(f"bound coin.yaml --explain -f {format}").stdout
    assert "<td>Spectral gap</td>" in report._repr_html_()
    assert pickle.loads(pickle.dumps(report)) == report


def test_detail_has_the_stationary_law():
    report = bound(np.array([[0.9, 0.1], [0.4, 0.6]]), detail=True)
    assert np.exp(report.detail.log_pi) == pytest.approx([0.8, 0.2])
    assert report.plot().axes[0].get_ylabel() == "total variation distance"


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("missing.yaml", {}),
        (np.ones((2, 3)), {}),
        (7, {}),
        ("coin.yaml", {"only": "speed"}),
        ("coin.yaml", {"effort": 0}),
    ],
)
def test_bad_input_raises(spec, options):
    with pytest.raises(InputError):
        bound(spec, **options)
