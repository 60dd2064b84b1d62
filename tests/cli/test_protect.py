"""No output takes the place of a file that the run reads."""

import os
from pathlib import Path

import pytest

MATRIX = "0.9,0.1\n0.2,0.8\n"


@pytest.fixture(autouse=True)
def data(project):
    Path("models").mkdir()
    Path("models/P.csv").write_text(MATRIX)
    Path("models/m.yaml").write_text("params: {a: 0}\nchain: {kind: matrix, file: P.csv, lazy: a}")
    Path("models/y.yaml").write_text("params: {y: {file: P.csv}}\nchain: {kind: star, weight: 0.1, leaves: 2}")
    Path("broken.yaml").write_text("chain: {kind: matrix, file: 'models/P.csv'")
    os.symlink("models/P.csv", "soft.svg")
    os.link("models/P.csv", "hard.csv")
    os.symlink("models", "linked")


@pytest.mark.parametrize(
    "command",
    [
        "bound models/m.yaml -o models/P.csv",
        "bound models/m.yaml --vectors linked/P.csv",
        "bound models/m.yaml --plot soft.svg",
        "bound coin.yaml models -o hard.csv",
        "bound models/P.csv -o hard.csv",
        "bound models/y.yaml --set y=1 -o models/P.csv",
        "bound - -o soft.svg",
        "check models/m.yaml -o models/P.csv",
        "check models/m.yaml --baseline models/P.csv --update",
        "check broken.yaml -o models/P.csv",
        "sweep models/m.yaml --over a=0,0.1 -o models/P.csv",
        "sweep models/m.yaml --over a=0,0.1 --plot soft.svg",
        "sample models/m.yaml -o models/../models/P.csv",
    ],
)
def test_data_is_not_written_over(mcbound, command):
    result = mcbound(command, input="chain: {kind: matrix, file: models/P.csv}")
    assert result.exit_code == 2
    assert "name another" in result.stderr
    assert Path("models/P.csv").read_text() == Path("hard.csv").read_text() == MATRIX


def test_standard_input_is_not_written_over(spawn):
    with open("models/P.csv") as matrix:
        assert spawn("mcbound bound - -o models/P.csv", stdin=matrix).wait() == 2


def test_the_same_name_in_another_folder_is_free(mcbound):
    Path("P.csv").write_text("old")
    assert mcbound("sample models/m.yaml --steps 1 -o P.csv").exit_code == 0
    assert Path("P.csv").read_text().startswith("x\n")
