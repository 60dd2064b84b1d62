"""Reports and vectors as CSV."""

import csv
import io
import json
import math

import numpy as np
from report.handmade import awkward, double_well, queue, tandem

from mcbound.report.json_report import as_record
from mcbound.report.spreadsheet import records_csv, write_csv, write_vectors
from mcbound.results import Detail


def test_csv_has_a_row_a_report_and_a_column_a_figure():
    first, second = csv.DictReader(io.StringIO(records_csv([as_record(double_well()), as_record(awkward())])))
    assert (first["gap.truth"], first["params.b"]) == ("1.94648302725e-40", "")
    assert (second["params.b"], second["chain.states"], second["chain.reversible"]) == ("0.3", "inf", "true")
    assert json.loads(first["bounds.eta.bottleneck.1"]) == [1] * 12
    assert second["bounds.eta.bottleneck.0"] == "'=1+1"


def test_no_csv_cell_is_a_formula():
    formulas = ["=1+1", "+a", "-a", "@a", "\ta", " =a", "-1+1"]
    out = io.StringIO()
    write_csv(out, formulas, [formulas, [-1.5, "-2", "a\r=b", "a,=b"]])
    header, row, harmless = csv.reader(io.StringIO(out.getvalue(), newline=""))
    assert header == row == ["'" + cell for cell in formulas]
    assert harmless == ["-1.5", "-2", "a\n=b", "a,=b"]


def test_vectors_keep_masses_that_underflow():
    detail = queue().detail
    detail.log_pi[-1] = -2000
    out = io.StringIO()
    write_vectors(out, detail)
    rows = list(csv.DictReader(io.StringIO(out.getvalue())))
    assert math.isclose(float(rows[0]["pi"]), 1 / 3)
    assert rows[-1] == {"x": "59", "pi": "0.0", "log_pi": "-2000.0", "slow": ""}


def test_a_long_stationary_law_takes_few_columns():
    (row,) = csv.DictReader(records_csv([as_record(tandem())]).splitlines())
    assert (row["stationary.19.state"], "stationary.20.state" in row) == ("[0, 19]", False)


def test_vectors_hold_a_quasi_stationary_law_where_there_is_no_stationary_one():
    detail = Detail(("x",), np.array([[1.0], [2]]), None, np.full(2, -np.inf))
    detail.quasi_stationary["out"] = np.array([0.25, 0.75])
    write_vectors(out := io.StringIO(), detail)
    assert out.getvalue() == "x,pi,log_pi,slow,quasi_stationary.out\n1,,,,0.25\n2,,,,0.75\n"
