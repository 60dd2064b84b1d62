"""Writes the outcomes of `bound` and `sweep` in the format asked for."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcbound.cli.batch import Batch
from mcbound.cli.output import replacing
from mcbound.cli.work import Done, Outcome
from mcbound.report.blocks import Block, printable
from mcbound.report.json_report import as_record, error_record, json_line
from mcbound.report.render import render
from mcbound.report.spreadsheet import records_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDEST = 110


class Printer:
    """Writes a batch's results, as pages for people or as records for programs."""

    def __init__(self, batch: Batch, format: str, output: Path | None, explain: bool) -> None:
        self._batch, self._format, self._explain = batch, format, explain
        self._on_terminal = output is None and sys.stdout.isatty()
        self._rows: list[dict[str, Any]] = []
        self._separator = ""

    @property
    def wants_pages(self) -> bool:
        """Returns whether the format takes pages, rather than records."""
        return self._format not in ("json", "csv")

    def page(self, blocks: Sequence[Block]) -> None:
        """Writes one page."""
        width = min(shutil.get_terminal_size().columns, _WIDEST) if self._on_terminal else 80
        colour = self._on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._batch.write(self._separator + render(blocks, self._format, width, colour))
        self._separator = "\n"

    def record(self, outcome: Outcome) -> None:
        """Writes an outcome as a line of JSON, or keeps it as a row for the CSV."""
        if isinstance(outcome, Done):
            record = as_record(outcome.report, self._explain)
        else:
            record = error_record(outcome.task.source, outcome.error)
            record |= {"point": outcome.task.point} if outcome.task.point else {}
        if self._format == "json":
            self._batch.write(json_line(record), only_errors="error" in record)
        else:
            self._rows.append(record)

    def close(self) -> None:
        """Writes the CSV, which comes last because its columns depend on every row."""
        if self._rows:
            self._batch.write(records_csv(self._rows), only_errors=all("error" in row for row in self._rows))


def write_plot(figure: "Figure", path: Path, remarks: Sequence[str] = ()) -> None:
    """Saves a figure, and warns of what it leaves out and of the characters that no font could draw."""
    from mcbound.report.plots import save

    with replacing(path) as scratch:
        missing = save(figure, scratch)
    for remark in remarks:
        click.echo(printable(f"{path}: warning: {remark[0].lower()}{remark[1:].removesuffix('.')}"), err=True)
    if missing:
        shown = ", ".join(f"{c} (U+{ord(c):04X})" for c in missing[:5]) + ", ..." * (len(missing) > 5)
        remedy = "install one that does, such as Noto Sans for that script, or use other characters"
        warning = f"{path}: warning: no installed font has {shown}, so the plot shows boxes; {remedy}"
        click.echo(printable(warning), err=True)
