"""The same tasks on a Dask cluster. Its workers need mcbound, but none of the user's files."""

import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcbound.cli.work import Outcome, Task, load, run, unfinished
from mcbound.errors import InputError, LimitError, McboundError

_CONNECT_SECONDS = 10
_ONE_AT_A_TIME = threading.Lock()
"""Arb's precision is global to a process, so a worker's threads take turns."""


def on_cluster(tasks: Sequence[Task], address: str) -> Generator[tuple[int, Outcome], None, None]:
    """Each task's index and outcome, as it finishes. All the tasks are of one spec."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: install mcbound with its `cluster` extra") from None
    dask: Any = distributed
    files = _files(tasks)
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise LimitError(f"no Dask scheduler answers at {address}; give it as tcp://HOST:PORT") from None
    with client:
        futures = client.map(_run_there, [replace(task, files=files) for task in tasks], pure=False)
        index = {future.key: k for k, future in enumerate(futures)}
        for future in dask.as_completed(futures, loop=client.loop):
            k = index[future.key]
            try:
                outcome = future.result()
            except Exception as error:
                outcome = unfinished(tasks[k], f"the cluster could not finish it: {error!r}")
            yield k, outcome


def _files(tasks: Sequence[Task]) -> dict[str, bytes]:
    """The spec and its data, which reading it at any valid point brings in."""
    files = dict(tasks[0].files)
    for task in tasks:
        with suppress(McboundError):
            load(task, files)
            break
    return files


def _run_there(task: Task) -> Outcome:
    with _ONE_AT_A_TIME:
        return replace(run(task), task=replace(task, files={}))
