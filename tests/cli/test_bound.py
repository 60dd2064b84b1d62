import csv
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from mcbound.cli import messages
from mcbound.cli.new import gallery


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


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_an_existing_output_survives_a_failed_run(mcbound, format):
    Path("out").write_text("yesterday's")
    assert mcbound(f"bound missing.yaml -f {format} -o out").exit_code == 2
    assert Path("out").read_text() == "yesterday's"


def test_output_keeps_links_and_permissions(mcbound):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    mcbound("bound coin.yaml -o link")
    assert "Spectral gap" in Path("real").read_text()
    assert Path("real").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["coin.yaml", "link", "real"]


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


def test_sample_repeats_with_its_seed(mcbound):
    first, again, other = (mcbound(f"sample coin.yaml --steps 200 --seed {seed}").stdout for seed in (1, 1, 2))
    assert first == again != other
    assert {row[-1] for row in list(csv.reader(first.splitlines()))[1:]} == {"heads", "tails"}
    assert mcbound("sample missing.yaml").exit_code == 2


def test_new_prints_the_gallery_and_it_fits_the_schema(mcbound):
    validator = jsonschema.Draft202012Validator(json.loads(mcbound("schema").stdout))
    names = [line.split()[0] for line in mcbound("new").stdout.splitlines()]
    assert set(names) == gallery().keys() >= {"birth-death", "star", "metropolis-2d", "truncated-normal"}
    for name in names:
        validator.validate(yaml.safe_load(mcbound(f"new {name}").stdout))
    assert not validator.is_valid({"chian": {}})
    assert "did you mean star?" in mcbound("new stra").stderr


def test_completion(mcbound):
    assert "complete -o nosort" in mcbound("completion bash").stdout
    request = {"_MCBOUND_COMPLETE": "bash_complete", "COMP_WORDS": "mcbound new birth-d", "COMP_CWORD": "2"}
    assert "plain,birth-death" in mcbound("", env=request, prog_name="mcbound").stdout
