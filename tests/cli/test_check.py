import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from filelock import SoftFileLock


def edit(old, new):
    Path("coin.yaml").write_text(Path("coin.yaml").read_text().replace(old, new))


@pytest.fixture
def mixed():
    """A spec that passes, one that fails on line 7, and one that is bad input."""
    Path("wrong,<1>.yaml").write_text(Path("coin.yaml").read_text().replace("2*p", "3*p"))
    Path("typo.yaml").write_text(Path("coin.yaml").read_text().replace("gap.truth", "gap.truht"))
    return "check coin.yaml wrong,<1>.yaml typo.yaml -j 1"


def test_exit_status_is_the_highest(mcbound, mixed):
    assert mcbound("check coin.yaml").exit_code == 0
    assert mcbound("check wrong,<1>.yaml").exit_code == 1
    result = mcbound(mixed)
    assert result.exit_code == 2
    assert "wrong,<1>.yaml:7" in result.stdout
    assert "expected 0.3" in result.stdout
    assert result.stderr.endswith("3 specs: 1 passed, 1 failed, 1 could not be checked\n")


def test_junit(mcbound, mixed):
    mcbound(f"{mixed} -o results.xml")
    suite = ElementTree.parse("results.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["error"]]
    assert suite[1].get("name") == "wrong,<1>.yaml"


def test_github(mcbound, mixed):
    wrong, typo = mcbound(f"{mixed} -f github").stdout.splitlines()
    assert wrong.startswith("::error file=wrong%2C<1>.yaml,line=7,")
    assert "::gap.truth is 0." in wrong
    assert typo.endswith("did you mean gap.truth?")


def test_json(mcbound, mixed):
    good, wrong, typo = map(json.loads, mcbound(f"{mixed} -f json").stdout.splitlines())
    assert (good["passed"], wrong["passed"]) == (True, False)
    assert (wrong["failures"][0]["figure"], typo["error"]["line"]) == ("gap.truth", 7)


def test_a_baseline_catches_a_changed_chain(mcbound):
    assert mcbound("check coin.yaml --baseline b.json").exit_code == 2
    assert mcbound("check coin.yaml --baseline b.json --update").exit_code == 0
    assert mcbound("check coin.yaml --baseline b.json").exit_code == 0
    edit("p: 0.1", "p: 0.0999")
    result = mcbound("check coin.yaml --baseline b.json")
    assert result.exit_code == 1
    assert any("coin.yaml:7" in line and "gap.truth changed: was 0." in line for line in result.stdout.splitlines())
    assert mcbound("check coin.yaml --baseline b.json --only spectrum --tolerance 0.01").exit_code == 0


def test_a_baseline_is_found_from_any_folder(mcbound, monkeypatch):
    mcbound("check coin.yaml --baseline b.json --update")
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    assert mcbound("check ../coin.yaml --baseline ../b.json").exit_code == 0


def test_update_keeps_what_it_did_not_compute(mcbound):
    mcbound("check coin.yaml --baseline b.json --update")
    before = Path("b.json").read_text()
    mcbound("check coin.yaml --baseline b.json --update --only spectrum")
    assert Path("b.json").read_text() == before
    assert "no entry" in mcbound("check coin.yaml --baseline b.json --set p=0.2").stdout
    mcbound("check coin.yaml --baseline b.json --update --set p=0.2")
    edit("matrix", "matirx")
    assert mcbound("check coin.yaml --baseline b.json --update").exit_code == 2
    specs = json.loads(Path("b.json").read_text())["specs"]
    assert list(specs) == ["coin.yaml", "coin.yaml --set p=0.2"]
    assert specs["coin.yaml"] == json.loads(before)["specs"]["coin.yaml"]


def test_updates_at_the_same_time_keep_each_other(mcbound, spawn):
    os.mkfifo("pipe.csv")
    Path("slow.yaml").write_text("chain: {kind: matrix, file: pipe.csv}")
    slow = spawn("mcbound check slow.yaml --baseline b.json --update")
    with open("pipe.csv", "w") as pipe:  # the slow run has looked at the baseline by now
        assert mcbound("check coin.yaml --baseline b.json --update").exit_code == 0
        pipe.write("0.5,0.5\n0.5,0.5\n")
    assert slow.wait() == 0
    assert list(json.loads(Path("b.json").read_text())["specs"]) == ["coin.yaml", "slow.yaml"]
    assert not Path("b.json.lock").exists()


def test_an_update_waits_for_the_lock(mcbound, monkeypatch):
    monkeypatch.setattr("mcbound.cli.output._LOCK_SECONDS", 0)
    with SoftFileLock("b.json.lock"):
        result = mcbound("check coin.yaml --baseline b.json --update")
    assert (result.exit_code, Path("b.json").exists()) == (3, False)
    assert "another run is updating" in result.stderr


@pytest.mark.parametrize("escape", [r"\uffff", r"\ufffe", r"\0", r"\x0b", r"\e"])
def test_xml_holds_no_forbidden_character(mcbound, escape):
    edit("expect:", f'name: "a{escape}"\nexpect:')
    assert mcbound("bound coin.yaml --only spectrum --plot p.svg").exit_code == 0
    ElementTree.parse("p.svg")
    edit("gap.truth", f'"gap{escape}"')
    mcbound("check coin.yaml -o results.xml")
    assert "no figure gap\\" in ElementTree.parse("results.xml").find(".//error").text


def test_a_group_of_figures_cannot_be_expected(mcbound):
    edit("gap.truth", "gap")
    assert "gap holds several figures; name one, such as gap.lower" in mcbound("check coin.yaml").stderr


def test_nan_in_a_baseline_matches_nothing(mcbound):
    Path("b.json").write_text('{"format": 1, "specs": {"coin.yaml": {"gap.truth": NaN}}}')
    assert "gap.truth changed" in mcbound("check coin.yaml --baseline b.json").stdout


def test_update_does_not_overwrite_another_file(mcbound):
    Path("notes.json").write_text("{}")
    assert mcbound("check coin.yaml --baseline notes.json --update").exit_code == 2
    assert Path("notes.json").read_text() == "{}"
