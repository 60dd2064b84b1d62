"""One unit of work, which runs alike in this process, in a worker and on a cluster."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcbound.cli.messages import as_refusal
from mcbound.errors import InputError, LimitError, Location, McboundError
from mcbound.job import PARTS, Job

if TYPE_CHECKING:
    from mcbound.results import Report
    from mcbound.spec.model import Expectation, Spec


@dataclass(frozen=True)
class Task:
    """One spec to analyse, with its `--set` values and options."""

    source: str
    overrides: Mapping[str, str]
    only: frozenset[str] = frozenset(PARTS)
    effort: float = 1.0
    detail: bool = False
    point: str = ""
    """Which point of a sweep this is."""
    files: dict[str, bytes] = field(default_factory=dict)
    """What has been read already, by name; "-" is standard input."""

    @property
    def label(self) -> str:
        """Returns the task's name in messages."""
        return self.point or self.source


@dataclass(frozen=True)
class Done:
    """A task that gave a report, with what its spec expects of that report."""

    task: Task
    report: "Report"
    expect: "tuple[Expectation, ...]"
    location: Location


@dataclass(frozen=True)
class Refused:
    """A task that ended in an error."""

    task: Task
    error: McboundError


Outcome = Done | Refused


def sources(arguments: Iterable[str]) -> list[str]:
    """Returns the arguments, with each folder replaced by the specs under it. An empty one stays, to be refused."""
    return [source for argument in arguments for source in _specs_under(argument) or [argument]]


def _specs_under(folder: str) -> list[str]:
    paths = Path(folder).rglob("*.y*ml") if folder != "-" and os.path.isdir(folder) else ()
    return [
        str(path)
        for path in sorted(paths)
        if path.suffix in (".yaml", ".yml")
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def streams(names: Iterable[str]) -> dict[str, bytes]:
    """Returns the bytes of standard input and of pipes such as <(command), which a worker could not read itself."""
    files = {}
    for name in set(names):
        if name in ("-", "/dev/stdin") or (name.startswith(("/dev/fd/", "/proc/self/fd/")) and os.path.exists(name)):
            from mcbound.spec.data.files import MAX_FILE

            with click.open_file(name, "rb") as stream:
                files[name] = stream.read(MAX_FILE + 1)
            if len(files[name]) > MAX_FILE:
                raise LimitError(f"the input is larger than {MAX_FILE >> 20} MB", Location(name))
    return files


def load(task: Task, files: dict[str, bytes]) -> "Spec":
    """Reads the spec, taking files from `files` and adding those that it lacks."""
    from mcbound.spec.load import load_spec

    if task.source not in files and os.path.isdir(task.source):
        raise InputError("this folder holds no .yaml or .yml file; name a spec")
    return load_spec(task.source, task.overrides, files=files)


def run(task: Task, progress: Callable[[str], None] | None = None) -> Outcome:
    """Returns the outcome of reading and analysing a task's spec. An error is returned too, and not raised."""
    job = Job(task.only, task.effort, task.detail, progress)
    try:
        job.stage("reading the spec")
        spec = load(task, dict(task.files))
        from mcbound.analysis import analyse  # after the spec, so that a mistake in it is reported at once

        job.stage("analysing")
        return Done(task, analyse(spec, job), spec.expect, spec.location)
    except Exception as error:
        return Refused(task, as_refusal(error, task.source))


def unfinished(task: Task, reason: str) -> Refused:
    """Returns the outcome of a task that was stopped for this reason."""
    return Refused(task, LimitError(reason, Location(task.source)))
