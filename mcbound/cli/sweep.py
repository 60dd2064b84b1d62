"""`mcbound sweep`"""

import itertools
import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcbound.cli import options
from mcbound.cli.batch import Batch
from mcbound.cli.protect import protect
from mcbound.cli.work import Done, Refused, Task, streams
from mcbound.errors import InputError, McboundError
from mcbound.report.blocks import printable

if TYPE_CHECKING:
    from mcbound.cli.printer import Printer
    from mcbound.results import Report

_MOST_POINTS = 100_000
_FIGURES = (
    *("gap", "beta", "mixing.0", "mixing.1", "distance.0", "spectrum.relaxation_time", "acceptance"),
    *("observe.", "reach.", "stationary.0", "absorption.time.0"),
)
_NUMBER = r"\s*([-+]?(?:\d{1,30}/[1-9]\d{0,30}|(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?))\s*"
_GRID = re.compile(rf"{_NUMBER}:{_NUMBER}:\s*0*([1-9][\d_]{{0,999}}(?:e\d{{1,2}})?)(?<!_)")


def _axes(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    axes = options.assignments(ctx, param, texts)
    if len(axes) < len(texts):
        raise click.BadParameter("a param is named twice; list its values once")
    if (count := math.prod(map(_count, axes.values()))) > _MOST_POINTS:
        asked = f"{count:,}" if count < 10**15 else "over 10^15"
        raise click.BadParameter(f"this is {asked} points, and a sweep has {_MOST_POINTS:,} at most; ask for fewer")
    return {name: _values(text) for name, text in axes.items()}


def _count(text: str) -> int:
    if ":" not in text:
        return len(list(_split(text)))
    if not (grid := _GRID.fullmatch(text)):
        form = "FROM:TO:COUNT, where COUNT is the number of points, such as 0.3:0.6:7"
        raise click.BadParameter(f"write a grid as {form}, not {text!r}")
    return int(Fraction(grid[3].replace("_", "")))


def _values(text: str) -> list[str]:
    """The values as formulas. A grid's are exact, so that 0.3:0.6:4 holds 0.4 and not a float near it."""
    from mcbound.formula.hints import split_number

    if not (grid := _GRID.fullmatch(text)):
        values = list(_split(text))
        stripped = [value.strip() for value in values]
        if split := split_number(stripped, [not value[:1].isspace() for value in values[1:]]):
            raise click.BadParameter(split[1])
        return stripped
    low, high, count = Fraction(grid[1]), Fraction(grid[2]), _count(text)
    points = (low + (high - low) * k / max(count - 1, 1) for k in range(count))
    return [repr(float(x)) if x.denominator > 1 and Fraction(repr(float(x))) == x else str(x) for x in points]


def _split(text: str) -> Iterator[str]:
    """At the commas outside brackets."""
    depth = start = 0
    for k, c in enumerate(text):
        depth += (c in "([") - (c in ")]")
        if c == "," and depth == 0:
            yield text[start:k]
            start = k + 1
    yield text[start:]


@click.command(short_help="Report over a grid or list of params.")
@click.argument("spec", type=click.Path(dir_okay=False, readable=False, allow_dash=True))
@click.option(
    "--over",
    "axes",
    metavar="NAME=VALUES",
    multiple=True,
    required=True,
    callback=_axes,
    help="FROM:TO:COUNT, or a list such as 4,8,16. Repeat it to sweep every combination.",
)
@click.option(
    "--figure",
    "paths",
    metavar="PATH",
    multiple=True,
    shell_complete=options.completing(_FIGURES),
    help="Tabulate and plot this figure, named as in `expect`, such as observe.queue.mean; may repeat.",
)
@options.analysis
@options.presentation
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
def sweep(
    spec: str,
    axes: dict[str, list[str]],
    paths: tuple[str, ...],
    format: str,
    output: Path | None,
    explain: bool,
    plot: Path | None,
    scheduler: str | None,
    **analysis: Any,
) -> None:
    """Report on SPEC at many values of its params, and check its `expect` block at each.

    \b
    Examples:
      mcbound sweep queue.yaml --over b=0.3:0.6:7 --plot gap.pdf
      mcbound sweep queue.yaml --over b=0.3:0.6:7 --figure mixing.0 --plot mixing.pdf
      mcbound sweep ising.yaml --over n=4,8,12 --over b=0.1,0.5 -o ising.csv
    """
    from mcbound.cli.printer import Printer, write_plot
    from mcbound.report.sweep_page import sweep_page

    settings = options.Settings(**analysis)
    if scheduler and (settings.timeout or settings.jobs):
        raise click.UsageError("--jobs and --timeout govern local workers, so they do not go with --scheduler")
    if both := axes.keys() & settings.overrides.keys():
        raise click.UsageError(f"{min(both)} is given to both --set and --over; keep one")
    for path in paths:
        if missing := _parts_for(path) - settings.only:
            raise click.UsageError(f"--figure {path} needs {' and '.join(sorted(missing))}; add that to --only")
    files = streams([spec])
    protect([spec], files, output, plot)
    tasks = []
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        label = ", ".join(f"{name} = {value}" for name, value in point.items())
        tasks.append(Task(spec, settings.overrides | point, settings.only, settings.effort, bool(plot), label, files))
    reports: list[Report] = []
    failed: list[str] = []
    with Batch(tasks, settings, output) as batch, closing(Printer(batch, format, output, explain)) as printer:
        try:
            for report in _reports(batch, printer, scheduler, paths, failed):
                reports.append(report)
        finally:
            if reports and printer.wants_pages:
                printer.page(sweep_page(reports, list(axes), explain, paths))
    if plot and reports:
        from mcbound.report.plots import sweep_figure

        figure, remarks = sweep_figure(reports, list(axes), paths, failed)
        write_plot(figure, plot, remarks)
    elif plot:
        click.echo(printable(f"{plot}: warning: not written, since no point gave a report"), err=True)
    sys.exit(batch.status)


def _parts_for(path: str) -> frozenset[str]:
    """A path such as `gap` stands for a truth and its proved ends, and the truth is enough."""
    from mcbound.expect import parts_for

    return parts_for(f"{path}.truth" if path in ("gap", "beta") else path)


def _reports(
    batch: Batch, printer: "Printer", scheduler: str | None, paths: Sequence[str], failed: list[str]
) -> "Iterator[Report]":
    """Yields each report, and adds each point that has none to `failed`."""
    said = set()  # a mistake in the spec is the same at every point
    unchecked = paths
    for outcome in batch.outcomes(scheduler):
        if isinstance(outcome, Done):
            _prepare(outcome)
            unchecked = _unchecked(outcome.report, unchecked)
        if not printer.wants_pages:
            printer.record(outcome)
        try:
            if isinstance(outcome, Refused):
                failed.append(outcome.task.point)
                raise outcome.error
            yield outcome.report
            _check(batch, outcome)
        except McboundError as error:
            if str(error) not in said or error.exit_status != InputError.exit_status:
                batch.refuse(error, outcome.task)
            said.add(str(error))
        if isinstance(outcome, Done) and not any(path.startswith("stationary.") for path in paths):
            outcome.report.stationary = []  # a long sweep could not keep them all


def _unchecked(report: "Report", paths: Sequence[str]) -> list[str]:
    """Refuse a mistaken path at the first report that shows it to be one. Return the paths still without a value."""
    from mcbound.report.swept_figures import read
    from mcbound.results import Enclosed

    try:
        figures = read(report, paths) if paths else []
    except InputError as error:
        raise click.BadParameter(error.message, param_hint="--figure") from None
    return [path for path, figure in zip(paths, figures, strict=True) if figure == Enclosed()]


def _prepare(done: Done) -> None:
    """Name the point, even where a matrix file's settings stand in for params; keep no large arrays."""
    report = done.report
    for name, text in done.task.overrides.items():
        report.params.setdefault(name, float(Fraction(text)) if re.fullmatch(_NUMBER, text) else text)
    if detail := report.detail:
        report.detail = type(detail)((), detail.points[:0].copy(), None, detail.log_pi[:0].copy(), curve=detail.curve)


def _check(batch: Batch, done: Done) -> None:
    from mcbound.expect import check
    from mcbound.report.checks import failure_line
    from mcbound.report.json_report import as_record

    for verdict in check(as_record(done.report), done.expect, done.task.only):
        if verdict.failure:
            batch.say(f"{failure_line(verdict)} (at {done.task.point})", status=1)
