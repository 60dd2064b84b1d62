"""Worker processes that are reused from spec to spec, and replaced when one dies or overruns.

The standard library's pools cannot do this. Neither can stop one task at its time limit. When a worker is killed,
`ProcessPoolExecutor` fails every pending task, and `multiprocessing.Pool` waits for the lost one for ever. Each
worker here also has a pipe of its own for progress, since killing a writer can leave a shared queue locked.
"""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait

from mcbound.cli.work import Outcome, Task, run, unfinished
from mcbound.job import cores

_THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_DIED = "the worker was killed, perhaps for want of memory; try fewer --jobs, or fewer parts with --only"


def in_workers(
    tasks: Sequence[Task], jobs: int, timeout: float | None, stage: Callable[[str, str], None]
) -> Generator[tuple[int, Outcome], None, None]:
    """Yields each task's index and outcome, as it finishes. `stage` is told of each step that a task begins."""
    waiting = deque(enumerate(tasks))
    workers: list[_Worker] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(_Worker(max(cores() // jobs, 1), timeout))
                workers[-1].give(*waiting.popleft())
            patience = min(worker.deadline for worker in workers) - time.monotonic()
            wait([worker.pipe for worker in workers], min(patience, 3600))
            for worker in list(workers):
                index, outcome = worker.index, worker.collect(stage)
                if outcome is None:
                    continue
                if waiting and not worker.pipe.closed:
                    worker.give(*waiting.popleft())
                else:
                    worker.stop()
                    workers.remove(worker)
                yield index, outcome
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """One process, with its pipe and the task that it is running."""

    def __init__(self, threads: int, timeout: float | None) -> None:
        context = multiprocessing.get_context("spawn")
        self.timeout = timeout or math.inf
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        # Ctrl-C reaches the whole process group, and a child inherits being deaf to it.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        theirs.close()

    def give(self, index: int, task: Task) -> None:
        self.index, self.task = index, task
        self.deadline = math.inf  # set by the first message, so that start-up does not count
        with suppress(OSError):  # a dead worker is noticed by `collect`
            self.pipe.send(task)

    def collect(self, stage: Callable[[str, str], None]) -> Outcome | None:
        """Returns the task's outcome, or None while it runs. A worker that died or overran is stopped."""
        try:
            while self.pipe.poll():
                message: str | Outcome = self.pipe.recv()
                if not isinstance(message, str):
                    return message
                self.deadline = min(self.deadline, time.monotonic() + self.timeout)
                stage(self.task.label, message)
        except (EOFError, OSError):
            reason = _DIED
        else:
            if time.monotonic() < self.deadline:
                return None
            reason = f"stopped at the time limit of {self.timeout:g} s; raise --timeout, or use --only"
        self.stop()
        return unfinished(self.task, reason)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection, threads: int) -> None:
    """Runs tasks from the pipe, sending back the name of each step and then the outcome."""
    for name in _THREAD_LIMITS:
        os.environ.setdefault(name, str(threads))
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for module in ("mcbound.spec.load", "mcbound.analysis.finite_analysis"):
        import_module(module)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(run(pipe.recv(), pipe.send))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(3)
