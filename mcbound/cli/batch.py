"""Runs tasks, and hands on their outcomes in input order as soon as each is ready."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Self

from mcbound.cli.messages import Progress, error_line
from mcbound.cli.options import Settings
from mcbound.cli.output import writing
from mcbound.cli.signals import interruptible
from mcbound.cli.work import Outcome, Task, run
from mcbound.errors import McboundError
from mcbound.job import cores
from mcbound.report.blocks import printable

_MOST_DEFAULT_JOBS = 4
"""Each may take gigabytes."""


class Batch:
    """A run with its output and exit status. However it ends, the results so far are kept."""

    def __init__(self, tasks: Sequence[Task], settings: Settings, output: Path | None) -> None:
        self.status = 0
        self._tasks, self._settings, self._output = tasks, settings, output
        self._progress = Progress(len(tasks), settings.quiet)
        self._results: list[str] = []
        self._worth_keeping = False
        self._signals = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._signals:
            self._progress.close()
            if self._output and self._results and (self._worth_keeping or not self._output.is_file()):
                with writing(self._output) as out:
                    out.writelines(self._results)

    def write(self, text: str, only_errors: bool = False) -> None:
        """Add to the results. An existing file is not given up for mere errors."""
        if self._output:
            self._results.append(text)
            self._worth_keeping |= not only_errors
        else:
            self._progress.echo(text)

    def say(self, line: str, status: int = 0) -> None:
        """Writes a line to standard error, and raises the exit status to at least `status`."""
        self._progress.echo(line + "\n", err=True)
        self.status = max(self.status, status)

    def refuse(self, error: McboundError, task: Task) -> None:
        """Report an error, and the task too where the error's place does not tell it."""
        unclear = len(self._tasks) > 1 and error.location.file != task.label
        self.say(error_line(error) + printable(f" (at {task.label})") * unclear, error.exit_status)

    def outcomes(self, scheduler: str | None = None) -> Iterator[Outcome]:
        """Yields the outcomes in input order. If the run is stopped, it first yields all that had finished."""
        ready: dict[int, Outcome] = {}
        turn = 0
        try:
            with closing(self._as_finished(scheduler)) as finished:
                for index, outcome in finished:
                    if not self._progress.done:  # until now there was nothing to keep
                        self._signals.enter_context(interruptible())
                    ready[index] = outcome
                    self._progress.done += 1
                    while turn in ready:
                        yield ready.pop(turn)
                        turn += 1
        except (KeyboardInterrupt, McboundError):
            yield from (ready[index] for index in sorted(ready))
            raise

    def _as_finished(self, scheduler: str | None) -> Generator[tuple[int, Outcome], None, None]:
        tasks, stage, timeout = self._tasks, self._progress.stage, self._settings.timeout
        if scheduler:
            from mcbound.cli.cluster import on_cluster

            return on_cluster(tasks, scheduler, partial(stage, scheduler))
        if timeout or (len(tasks) > 1 and self._settings.jobs != 1):
            from mcbound.cli.pool import in_workers

            jobs = self._settings.jobs or min(cores(), _MOST_DEFAULT_JOBS)
            return in_workers(tasks, min(jobs, len(tasks)), timeout, stage)
        return ((index, run(task, partial(stage, task.label))) for index, task in enumerate(tasks))
