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
@click.option("--thin", type=click.IntRange(min=1), default=1, metavar="N", help="Write every Nth step. Default: 1.")
@click.option("--seed", type=click.IntRange(min=0), metavar="S", help="Default: the spec's `seed`, or 0.")
@options.overrides
@options.output
def sample(spec: str, steps: int, thin: int, seed: int | None, overrides: dict[str, str], output: Path | None) -> None:
    """Run the chain of SPEC from its start, and write its states as CSV. One seed gives one run.

    \b
    Example:
      mcbound sample queue.yaml --steps 10000 --seed 1 -o run.csv
    """
    from mcbound.estimates.sampling import sample as run_chain
    from mcbound.report.spreadsheet import write_states

    files = streams([spec])
    protect([spec], files, output)
    try:
        loaded = load(Task(spec, overrides), files)
        header, rows = run_chain(loaded, steps, loaded.seed if seed is None else seed, thin)
        with writing(output) as out:
            write_states(out, header, rows)
    except McboundError as error:
        raise as_refusal(error, spec) from None
