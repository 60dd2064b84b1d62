"""The options that several commands share."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from mcbound.job import PARTS

_Command = TypeVar("_Command", bound=Callable[..., Any])

_STDOUT = ("-", "/dev/stdout")
_SUFFIXES = {".json": "json", ".jsonl": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".xml": "junit"}


@dataclass(frozen=True)
class Settings:
    """The values of the `analysis` options."""

    overrides: dict[str, str]
    only: frozenset[str]
    effort: float
    jobs: int | None
    timeout: float | None
    quiet: bool


class NewFile(click.Path):
    """A file to write, checked before the work starts."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, readable=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Returns the path, or fails with a usage error if it cannot be written."""
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if path.is_dir() or (str(path) in _STDOUT and not (param and param.name == "output")):
            self.fail("name a file", param, ctx)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"the name must end in one of {', '.join(self.suffixes)}", param, ctx)
        if not (path.exists() or (path.parent.is_dir() and os.access(path.parent, os.W_OK))):
            self.fail(f"{path.parent} is not a folder that you can write to", param, ctx)
        return path


def assignments(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Returns the values of a repeated NAME=VALUE option, by name."""
    pairs = [text.partition("=") for text in texts]
    for name, sign, value in pairs:
        if not (name.strip() and value.strip()):
            raise click.BadParameter(f"write {param.metavar}, not {name + sign + value!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _parts(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> frozenset[str]:
    names = [name.strip() for text in texts for name in text.split(",")]
    for name in names:
        if name not in PARTS:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(PARTS)}")
    return frozenset(names or PARTS)


def completing(words: Sequence[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Returns the shell's completion for one of these words, or for the last of several between commas."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        done, comma, last = typed.rpartition(",")
        return [done + comma + word for word in words if word.startswith(last)]

    return complete


def _positive(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("give a positive number")
    return value


def _plot(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    from importlib.util import find_spec

    if path and not find_spec("matplotlib"):
        raise click.BadParameter("plots need matplotlib: install mcbound with its `plot` extra")
    return path


def _output(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    return None if str(path) in _STDOUT else path


def _together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def formats(*names: str) -> Callable[[_Command], _Command]:
    """Returns a decorator that adds --format, whose default follows the name of --output."""

    def choose(ctx: click.Context, param: click.Parameter, name: str | None) -> str:
        path = ctx.params.get("output")
        implied = _SUFFIXES.get(path.suffix.lower()) if isinstance(path, Path) else None
        return name or (implied if implied in names else None) or names[0]

    text = f"Default: what the name of --output implies, or {names[0]}."
    return _together(click.option("--format", "-f", type=click.Choice(names), callback=choose, help=text), output)


output = click.option(
    "--output", "-o", type=NewFile(), callback=_output, is_eager=True, help="Write here, not to standard output."
)
overrides = click.option(
    "--set", "overrides", metavar="NAME=VALUE", multiple=True, callback=assignments, help="Change a param; may repeat."
)
analysis = _together(
    overrides,
    click.option(
        "--only",
        metavar="PARTS",
        multiple=True,
        callback=_parts,
        shell_complete=completing(PARTS),
        help=f"Any of {','.join(PARTS)}.",
    ),
    click.option(
        "--effort", default=1.0, metavar="N", callback=_positive, help="Allow each step N times the time and memory."
    ),
    click.option(
        "--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Specs at once. Default: the cores, up to 4."
    ),
    click.option("--timeout", type=float, metavar="SECONDS", callback=_positive, help="Time limit for each spec."),
    click.option("--quiet", "-q", is_flag=True, help="Show no progress."),
)
presentation = _together(
    formats("table", "json", "csv", "markdown", "latex"),
    click.option("--explain", is_flag=True, help="Print each proof: theorem, hypotheses and numbers."),
    click.option(
        "--plot", type=NewFile(".png", ".svg", ".pdf"), callback=_plot, help="Draw to a PNG, SVG or PDF file."
    ),
)
