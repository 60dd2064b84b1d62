"""How a result takes the place of a file."""

import os
from pathlib import Path

import pytest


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
