"""The same tasks on a Dask cluster. Its workers need mcbound, but none of the user's files."""

import logging
import pickle
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from mcbound.cli.cluster_worker import portable
from mcbound.cli.work import Outcome, Task, load, unfinished
from mcbound.errors import InputError, LimitError, McboundError

_CONNECT_SECONDS = 10
_SILENT_SECONDS = 60
"""A scheduler that gives no answer for this long is lost."""

_KILLED = "each worker that ran this point died, perhaps for want of memory; give them more, or use --only"


def on_cluster(
    tasks: Sequence[Task], address: str, stage: Callable[[str], None]
) -> Generator[tuple[int, Outcome], None, None]:
    """Yields each task's index and outcome, as it finishes. All the tasks are of one spec."""
    files, left = _files(tasks), len(tasks)
    stage("connecting")
    with _connected(address) as client:
        try:
            for finished in _Sweep(client, tasks, files, stage).outcomes(range(len(tasks))):
                left -= 1
                yield finished
        except (OSError, CancelledError):
            message = f"lost the Dask scheduler at {address} with {left:,} of {len(tasks):,} points to go"
            raise LimitError(f"{message}; the finished points are kept, so restart it and run the rest") from None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: install mcbound with its `cluster` extra") from None
    dask: Any = distributed
    logging.disable()  # Dask, Tornado and asyncio each log tracebacks for what is reported here once.
    try:
        try:
            client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise LimitError(f"no Dask scheduler answers at {address}; give it as tcp://HOST:PORT") from None
        try:
            yield client
        finally:
            with suppress(OSError, CancelledError):
                client.close(timeout=_CONNECT_SECONDS)
    finally:
        logging.disable(logging.NOTSET)


class _Sweep:
    def __init__(
        self, client: Any, tasks: Sequence[Task], files: dict[str, bytes], stage: Callable[[str], None]
    ) -> None:
        self.client, self.tasks, self.files, self.stage = client, tasks, files, stage
        self.release, self.run_there = portable()
        self.next_count = 0.0

    def outcomes(self, indices: Sequence[int]) -> Iterator[tuple[int, Outcome]]:
        """Dask blames a worker's death on every task that it held, so those are tried again, each alone."""
        from distributed import KilledWorker

        suspects = []
        for k, future in self._as_completed(indices):
            error = future.exception() if future.status == "error" else None
            if isinstance(error, KilledWorker):
                suspects.append(k)
            elif error:
                yield k, unfinished(self.tasks[k], f"the cluster could not finish it: {error!r}")
            else:
                yield k, self._checked(self._result(future))
        for k in sorted(suspects):
            yield from self.outcomes([k]) if len(suspects) > 1 else [(k, unfinished(self.tasks[k], _KILLED))]

    def _as_completed(self, indices: Sequence[int]) -> Iterator[tuple[int, Any]]:
        import distributed

        dask: Any = distributed
        self._count_workers()
        packed = [pickle.dumps(replace(self.tasks[k], files={})) for k in indices]
        futures = self.client.map(self.run_there, packed, files=self.files, release=self.release, pure=False)
        index = {future.key: k for k, future in zip(indices, futures, strict=True)}
        completed = dask.as_completed(futures, loop=self.client.loop)
        for _ in indices:
            while not completed.has_ready():
                self._count_workers()
                time.sleep(0.05)
            future = next(completed)
            yield index[future.key], future
            future.release()  # or a worker's death would have its finished points computed again

    def _result(self, future: Any) -> Any:
        """A result that was lost with its worker is computed again, which may have to wait for another."""
        while True:
            self._count_workers()
            with suppress(TimeoutError):
                return future.result(timeout=_SILENT_SECONDS)

    def _count_workers(self) -> None:
        """Says how many workers there are, once a second. Raises OSError if the scheduler has gone."""
        if self.client.status != "running":
            raise ConnectionError
        if time.monotonic() >= self.next_count:
            count = len(self.client.nthreads(callback_timeout=_SILENT_SECONDS))
            self.stage(f"running on {count} worker{'s' * (count > 1)}" if count else "waiting for workers to join")
            self.next_count = time.monotonic() + 1

    def _checked(self, result: Outcome | tuple[str, str]) -> Outcome:
        if isinstance(result, tuple):
            worker, release = result
            message = f"the worker at {worker} has {release}, but this is {self.release}"
            raise LimitError(f"{message}; install the same mcbound on every worker, and restart them")
        return result


def _files(tasks: Sequence[Task]) -> dict[str, bytes]:
    """The spec and its data, which reading it at any valid point brings in."""
    files = dict(tasks[0].files)
    for task in tasks:
        with suppress(McboundError):
            load(task, files)
            break
    return files
