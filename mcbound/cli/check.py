"""`mcbound check`"""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcbound.cli import options
from mcbound.cli.batch import Batch
from mcbound.cli.output import locked, writing
from mcbound.cli.protect import protect
from mcbound.cli.work import Outcome, Refused, Task, sources, streams
from mcbound.errors import InputError

if TYPE_CHECKING:
    from mcbound.baseline import Baseline
    from mcbound.report.checks import Checked


def _tolerances(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, float]]:
    pairs = [text.rpartition("=")[::2] for text in texts]
    tolerances = [(pattern or "*", click.FLOAT(value, param, ctx)) for pattern, value in pairs]
    if not all(0 <= rel < math.inf for _, rel in tolerances):
        raise click.BadParameter("give a relative tolerance of 0 or more, such as 0.01")
    return tolerances


@click.command(short_help="Hold specs to their `expect` blocks and a baseline.")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--baseline", type=click.Path(dir_okay=False, path_type=Path), help="Also compare with this file.")
@click.option("--update", is_flag=True, help="Write today's figures to the baseline.")
@click.option(
    "--tolerance",
    "tolerances",
    metavar="[FIGURES=]REL",
    multiple=True,
    callback=_tolerances,
    help="Relative change from the baseline to allow, such as 0.01 or 'mixing.*=0.05'. Default: 1e-6.",
)
@options.analysis
@options.formats("table", "json", "junit", "github")
def check(
    specs: tuple[str, ...],
    baseline: Path | None,
    update: bool,
    tolerances: list[tuple[str, float]],
    format: str,
    output: Path | None,
    **analysis: Any,
) -> None:
    """Hold each SPEC to its `expect` block, and to a baseline.

    Against a baseline, a changed figure, a looser bound and a lost proof fail; a tighter bound passes.

    \b
    Examples:
      mcbound check specs
      mcbound check specs --baseline baseline.json --update
      mcbound check specs --baseline baseline.json --format junit -o results.xml
    """
    from mcbound.baseline import Baseline
    from mcbound.report import checks

    settings = options.Settings(**analysis)
    if (update or tolerances) and not baseline:
        raise click.UsageError("--update and --tolerance need --baseline FILE")
    names = sources(specs)
    files = streams(names)
    protect(names, files, output, baseline)
    if update:
        options.NewFile().convert(baseline, None, None)
    stored = Baseline(baseline, update, tolerances) if baseline else None
    tasks = [Task(name, settings.overrides, settings.only, settings.effort, files=files) for name in names]
    lines = {"table": checks.text, "github": checks.github, "json": checks.as_json}
    results = []
    with Batch(tasks, settings, output) as batch:
        try:
            for outcome in batch.outcomes():
                results.append(checked := _judge(outcome, stored))
                if format in lines:
                    batch.write(lines[format](checked))
                if checked.error:
                    batch.refuse(checked.error, outcome.task)
                for verdict in checked.failures if output or format == "junit" else ():
                    batch.say(checks.failure_line(verdict))
        finally:
            if format == "junit":
                batch.write(checks.junit(results))
            if baseline and stored and stored.changed:
                with locked(baseline), writing(baseline) as out:
                    out.write(stored.dump())
                batch.say(f"Updated {baseline}.")
        batch.say(checks.summary(results), status=int(any(checked.failures for checked in results)))
    sys.exit(batch.status)


def _judge(outcome: Outcome, stored: "Baseline | None") -> "Checked":
    from mcbound import expect
    from mcbound.report.checks import Checked
    from mcbound.report.json_report import as_record

    source = outcome.task.source
    if isinstance(outcome, Refused):
        return Checked(source, error=outcome.error)
    record = as_record(outcome.report)
    try:
        verdicts = expect.check(record, outcome.expect, outcome.task.only)
    except InputError as error:
        return Checked(source, error=error)
    if stored:
        places = {wanted.path: wanted.location for wanted in outcome.expect}
        for path, failure in stored.judge(source, outcome.task.overrides, record, outcome.task.only).items():
            verdicts.append(expect.Verdict(path, places.get(path, outcome.location), failure))
    return Checked(source, verdicts)
