"""`mcbound bound`"""

import csv
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mcbound", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "Examples:" in run.stdout
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "rich", "pydantic", "yaml", "flint"}


def test_set_and_only(mcbound):
    (record,) = records(mcbound("bound coin.yaml -f json --set p=1/8 --only spectrum"))
    assert record["gap"]["truth"] == pytest.approx(0.25)
    assert record["gap"]["upper"] == "inf"
    assert record["bounds"]["eta"] is None


def test_standard_input(mcbound):
    (record,) = records(mcbound("bound - -f json", input=Path("coin.yaml").read_text()))
    assert record["gap"]["lower"] <= 0.2 <= record["gap"]["upper"]
    assert mcbound("bound -", input=b"\xff\xfe").exit_code == 2


def test_a_bad_spec_does_not_stop_the_batch(mcbound):
    Path("bad.yaml").write_text("chain: {kind: birth-death, up: 0.2, down: 0.3}\ntruncation: [10]\n")
    Path("empty").mkdir()
    result = mcbound("bound bad.yaml missing.yaml empty coin.yaml -f json -j 1")
    bad, missing, empty, good = records(result)
    assert result.exit_code == 2
    assert bad["error"]["line"] == 2
    assert result.stderr.startswith("bad.yaml:2:1: error: ")
    assert missing["error"].keys() == empty["error"].keys() >= {"message", "line", "column"}
    assert good["name"] == "coin"


def test_a_folder_is_its_specs_in_order(mcbound):
    for name in ("specs/b.yml", "specs/a.yaml", "specs/deep/c.yaml", "specs/.hidden/d.yaml", "specs/e.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(Path("coin.yaml").read_text())
    result = mcbound("bound specs -f json -j 1 --only spectrum")
    assert [record["spec"] for record in records(result)] == ["specs/a.yaml", "specs/b.yml", "specs/deep/c.yaml"]


@pytest.mark.parametrize(
    "options",
    [
        "--only speed",
        "--set p",
        "--set q=1",
        "--effort nan",
        "--timeout 0",
        "--jobs 0",
        "-o nowhere/out.json",
        "-o coin.yaml",
        "--plot plot.gif",
        "--vectors -",
        "-o same.csv --vectors same.csv",
        "coin.yaml --vectors pi.csv",
    ],
)
def test_bad_usage_writes_nothing(mcbound, options):
    before = Path("coin.yaml").read_text()
    result = mcbound(f"bound coin.yaml {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert os.listdir() == ["coin.yaml"]
    assert Path("coin.yaml").read_text() == before


@pytest.mark.parametrize(("name", "start"), [("a.json", "{"), ("a.csv", "format,"), ("a.md", "## "), ("a.tex", "%")])
def test_the_name_of_the_output_chooses_the_format(mcbound, name, start):
    assert mcbound(f"bound coin.yaml -o {name}").stdout == ""
    assert Path(name).read_text().startswith(start)


def test_vectors_and_plot(mcbound):
    Path("P.csv").write_text(",a,b\na,0.9,0.1\nb,0.4,0.6\n")
    assert mcbound("bound P.csv --vectors pi.csv --plot p.svg").exit_code == 0
    a, b = csv.DictReader(Path("pi.csv").read_text().splitlines())
    assert (a["state"], float(a["pi"]), float(b["pi"])) == ("a", pytest.approx(0.8), pytest.approx(0.2))
    assert (abs(float(a["slow"])), abs(float(b["slow"]))) == pytest.approx((0.5, 2))
    assert "total variation" in Path("p.svg").read_text()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal_unless_no_color(spawn, no_color):
    ours, theirs = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    assert spawn("mcbound bound coin.yaml --only spectrum", stdout=theirs, env=environment).wait(120) == 0
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[" in shown) == (not no_color)
