import json
import math
import os
import re
from fractions import Fraction

import numpy as np
import pytest
from report.handmade import queue

from mcbound.report import table_cells
from mcbound.report.json_report import as_record, json_line
from mcbound.report.layout import page
from mcbound.report.render import render
from mcbound.report.rounding import DOWN, UP, outward, show
from mcbound.report.spreadsheet import records_csv

CASES = int(os.environ.get("MCBOUND_LONG", 1))


def floats(count):
    rng = np.random.default_rng(1)
    wide = rng.uniform(-1, 1, count) * 10.0 ** rng.integers(-320, 308, count)
    return [*wide.tolist(), *np.round(rng.random(count), 3).tolist(), 5e-324, 1e23, 999999.5, 1 - 2**-53]


def test_decimals_enclose_the_float_and_are_tight():
    for x in floats(1000 * CASES):
        low, high = Fraction(show(x, DOWN)), Fraction(show(x, UP))
        assert low <= x <= high
        assert high - low <= abs(Fraction(x)) / 10**5
        assert Fraction(repr(outward(x, DOWN))) <= x <= Fraction(repr(outward(x, UP)))
        assert math.nextafter(x, -math.inf) <= outward(x, DOWN) <= outward(x, UP) <= math.nextafter(x, math.inf)


@pytest.mark.parametrize("x", [0.0, 0.5, 1.0, 3.0, math.inf])
def test_exact_values_stay(x):
    assert outward(x, DOWN) == outward(x, UP) == float(show(x, DOWN)) == float(show(x, UP)) == x


def test_integers_are_whole_until_they_are_unreadable():
    assert show(123456789012, UP) == "123456789012"
    assert (show(10**40 + 1, UP), show(10**40 + 1, DOWN)) == ("1.00001e40", "1e40")


def test_a_rate_near_one_is_still_a_bound():
    assert table_cells.rate(1.0, 1.9464e-40, UP) == "<= 1 - 1.94e-40"
    assert table_cells.rate(1.0, None, UP) == "<= 1"
    for margin in 10.0 ** np.random.default_rng(2).uniform(-17, -4.1, 200):
        _, _, shown = table_cells.rate(1 - margin, None, UP).partition(" - ")
        assert 1 - Fraction(shown or 0) >= 1 - margin


@pytest.mark.parametrize("x", [0.1, 0.3, 1 / 3, 2 / 3])
def test_every_bound_in_json_and_csv_rounds_outward(x):
    report = queue()
    gap, beta, eta, row, mixing = (report.gap, report.beta, report.bounds["eta"], report.distance[0], report.mixing[0])
    gap.lower = gap.upper = beta.lower = beta.bound = beta.margin_lower = eta.constant = eta.gap = x
    row.paths = row.bound = mixing.paths = mixing.bound = x
    header, values = records_csv([as_record(report)]).splitlines()
    in_csv = dict(zip(header.split(","), values.split(","), strict=True))
    in_json = json.loads(json_line(as_record(report)), parse_float=Fraction)
    for path in ("gap.lower", "beta.lower", "beta.margin_lower", "bounds.eta.gap"):
        assert Fraction(in_csv[path]) <= x
    uppers = ["distance.0.paths", "distance.0.bound", "mixing.0.paths", "mixing.0.bound"]
    for path in ("gap.upper", "beta.bound", "bounds.eta.constant", *uppers):
        assert Fraction(in_csv[path]) >= x
    assert in_json["gap"]["lower"] < x < in_json["gap"]["upper"]


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_every_bound_on_a_page_rounds_outward(format):
    report = queue()
    report.gap.lower = report.bounds["eta"].gap = 0.1234569
    report.gap.upper = report.beta.bound = report.bounds["eta"].constant = 0.7654321
    report.distance[0].paths = report.distance[0].bound = 0.7654321
    report.mixing[0].paths = report.mixing[0].bound = 0.7654321
    text = render(page(report), format)
    assert re.findall(r"0\.12345\d*", text) == ["0.123456"] * 3
    assert re.findall(r"0\.76543\d*", text) == ["0.765433"] * 7
