"""A page in each format: for a terminal, a browser and LaTeX."""

import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from report.handmade import AWKWARD, awkward, double_well, queue

from mcbound.report.layout import page
from mcbound.report.render import render
from mcbound.results import Gap

SHOWN = AWKWARD.replace("\x1b", "\\x1b")


def table(report, **options):
    return render(page(report), "table", **options)


def test_the_answer_comes_first_and_fits_a_screen():
    lines = table(queue()).splitlines()
    assert len(lines) < 40
    assert lines[5].split() == ["Spectral", "gap", "[0.010102,", "0.0101022]", "~0.0101021", ">=", "0.00124999"]
    assert lines[6].split()[-5:] == ["<=", "8", "~8", "<=", "832"]


@pytest.mark.parametrize("report", [queue, double_well, awkward])
def test_tables_fit_80_columns_and_never_cut_a_number(report):
    assert max(map(len, table(report()).splitlines())) <= 80
    numbers = [sorted(re.findall(r"\d[\d.e-]{5,}", table(report(), width=width))) for width in (20, 80, 500)]
    assert numbers[0] == numbers[1] == numbers[2]


def test_extreme_numbers_read_well():
    text = table(double_well())
    assert "<= 1 - 1.94e-40" in text
    assert "<= 3.56103e39" in text
    assert "nan" not in text


def test_estimates_never_wear_the_mark_of_a_proof():
    report = queue()
    report.gap = Gap(truth=0.01, truth_status="estimated")
    report.beta.bound = None
    report.paths_status = report.bounds["eta"].status = report.bounds["K"].status = "estimated"
    for row in report.distance + report.mixing:
        row.bound = None
    body, _ = table(report).split("Marks:")
    assert "Nothing is proved about the gap." in body
    assert not re.search("<=|>=|= inf", body)


def test_colour_adds_nothing_but_colour():
    coloured = table(queue(), colour=True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured).split() == table(queue()).split()


def test_explain_gives_theorem_hypotheses_and_numbers():
    text = render(page(queue(), explain=True), "table")
    for piece in (
        "Proved: 0.01010204999 <= gap <= 0.01010211",
        "Positive pivots give gap >= t.",
        "Holds: the chain is reversible (it has birth-death structure).",
        "N = 64",
        "Not proved: a bound on K",
        "Open: the tail is bounded (no enclosure).",
    ):
        assert piece in text


def test_a_proved_distance_names_its_step():
    report = queue()
    report.proofs = [replace(report.proofs[0], quantity="distance", lower=0, upper=0.5, numbers=(("k", 7),))]
    assert "Proved: (total variation at k = 7) <= 0.5" in render(page(report, explain=True), "table")


def test_text_stays_text_in_the_terminal():
    text = table(awkward(), width=200)
    assert text.splitlines()[0] == SHOWN
    assert "[a, b]  " in text
    assert "\x1b" not in text


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_text_stays_text_in_a_browser(format):
    text = render(page(awkward()), format)
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text) if format != "html" else text
    root = ElementTree.fromstring(f"<div>{html}</div>")
    assert not {"i", "em", "code", "s", "a", "ol"} & {node.tag for node in root.iter()}
    assert [node.text for node in root.iter("li")] == [SHOWN, "- not a list", "1. nor this"]
    assert SHOWN in [node.text for node in root.iter("td")]
    assert "[0.010102, 0.0101022]" in unescape(html)


def test_text_stays_text_in_latex():
    text = render(page(awkward()), "latex")
    assert r"\input" not in text
    assert r"50\% \#1 \textbackslash{}input\{x\}" in text
    assert r"{[}a, b{]} &" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    greek = queue()
    greek.name = "βλΩ"
    body = "".join(render(page(report, True), "latex") for report in (greek, double_well(), awkward()))
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout
