"""The JSON report."""

import json
from pathlib import Path

import pytest
from report.handmade import double_well, queue

from mcbound.expect import flatten
from mcbound.report.json_report import as_record, json_line


def test_json_is_strict():
    line = json_line(as_record(double_well()))
    record = json.loads(line, parse_constant=pytest.fail)
    assert line.count("\n") == 1
    assert record["distance"][0]["truth"] is None
    assert record["mixing"][0]["paths"] == 10**400 + 1
    assert record["spectrum"]["leading"] == [1.0, [0.5, -0.25], None]
    assert not {"proofs", "detail"} & record.keys()
    assert [proof["status"] for proof in as_record(queue(), explain=True)["proofs"]] == ["proved", "estimated"]


def test_json_keeps_everything_that_format_1_had():
    """Scripts read these names. The stored report is never regenerated."""
    stored = flatten(json.loads((Path(__file__).parent / "report-1.json").read_text()))
    today = flatten(as_record(queue(), explain=True))
    assert stored.items() <= today.items()
