"""`mcbound bound`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from mcbound.cli import options
from mcbound.cli.batch import Batch
from mcbound.cli.output import writing
from mcbound.cli.protect import protect
from mcbound.cli.work import Refused, Task, sources, streams
from mcbound.errors import LimitError, Location

_MOST_PLOTTED = 12


@click.command(short_help="Report the proved bounds beside the truth.")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True, type=click.Path(readable=False))
@options.analysis
@options.presentation
@click.option(
    "--vectors", type=options.NewFile(), help="Write pi, the slow eigenvector and quasi-stationary laws as CSV."
)
def bound(
    specs: tuple[str, ...],
    format: str,
    output: Path | None,
    explain: bool,
    plot: Path | None,
    vectors: Path | None,
    **analysis: Any,
) -> None:
    """Report the spectral gap and the steps to convergence: proved bounds beside the truth.

    A SPEC is a YAML file, a folder of them, a matrix file, or - for standard input.

    \b
    Examples:
      mcbound bound queue.yaml --set b=0.4 --explain
      mcbound bound P.csv --only spectrum --vectors pi.csv
      mcbound bound specs --format json --timeout 60
    """
    from mcbound.cli.printer import Printer, write_plot
    from mcbound.report.layout import page
    from mcbound.report.spreadsheet import write_vectors

    settings = options.Settings(**analysis)
    names = sources(specs)
    if vectors and len(names) > 1:
        raise click.UsageError("--vectors takes one spec")
    if plot and len(names) > _MOST_PLOTTED:
        raise click.UsageError(f"--plot takes {_MOST_PLOTTED} specs at most")
    files, detail = streams(names), bool(plot or vectors)
    protect(names, files, output, plot, vectors)
    tasks = [Task(name, settings.overrides, settings.only, settings.effort, detail, files=files) for name in names]
    reports = []
    with Batch(tasks, settings, output) as batch, closing(Printer(batch, format, output, explain)) as printer:
        for outcome in batch.outcomes():
            if not printer.wants_pages:
                printer.record(outcome)
            if isinstance(outcome, Refused):
                batch.refuse(outcome.error, outcome.task)
                continue
            if printer.wants_pages:
                printer.page(page(outcome.report, explain))
            if detail:
                reports.append(outcome.report)
    if vectors and reports:
        if reports[0].detail is None or not reports[0].detail.names:
            raise LimitError("no stationary law was computed, so there are no vectors", Location(names[0]))
        with writing(vectors) as out:
            write_vectors(out, reports[0].detail)
    if plot and reports:
        from mcbound.report.plots import report_figure

        write_plot(report_figure(reports), plot)
    sys.exit(batch.status)
