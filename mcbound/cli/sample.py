"""`mcbound sample`"""

from pathlib import Path

import click

from mcbound.cli import options
from mcbound.cli.messages import as_refusal
from mcbound.cli.output import writing
from mcbound.cli.protect import protect
from mcbound.cli.work import Task, load, streams
from mcbound.errors import McboundError


@click.command(short_help="Run the chain and write its states as CSV.")
@click.argument("spec", type=click.Path(dir_okay=False, readable=False, allow_dash=True))
@click.option("--steps", type=click.IntRange(min=0), default=1000, metavar="N", help="Default: 1000.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="S", help="Default: 0.")
@options.overrides
@options.output
def sample(spec: str, steps: int, seed: int, overrides: dict[str, str], output: Path | None) -> None:
    """Run the chain of SPEC from its start, and write its states as CSV. One seed gives one run.

    \b
    Example:
      mcbound sample queue.yaml --steps 10000 --seed 1 -o run.csv
    """
    from mcbound.estimates.sampling import sample as run_chain
    from mcbound.report.spreadsheet import write_csv

    files = streams([spec])
    protect([spec], files, output)
    try:
        header, rows = run_chain(load(Task(spec, overrides), files), steps, seed)
        with writing(output) as out:
            write_csv(out, header, rows)
    except McboundError as error:
        raise as_refusal(error, spec) from None
