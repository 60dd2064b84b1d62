"""What runs on a cluster's worker."""

import hashlib
import pickle
import threading
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mcbound.cli.work import Outcome, run

_ONE_AT_A_TIME = threading.Lock()
"""Arb's precision is global to a process, so a worker's threads take turns."""


def portable() -> tuple[str, Callable[..., Any]]:
    """Returns the name of this release, and a function that runs a task on a worker that has the same one.

    Nested functions travel as code, so these work on a worker that has another mcbound, or none. There the
    function returns the worker's address and release.
    """

    def installed() -> str:
        package = find_spec("mcbound")
        if package is None or package.origin is None:
            return "no mcbound"
        # Installs from two commits have the same version number.
        sources = sorted(Path(package.origin).parent.rglob("*.py"), key=Path.as_posix)
        digest = hashlib.sha256(b"".join(b"".join(path.read_bytes().splitlines()) for path in sources))
        try:
            return f"mcbound {version('mcbound')} (source {digest.hexdigest()[:8]})"
        except PackageNotFoundError:
            return f"mcbound (source {digest.hexdigest()[:8]})"

    def point(task: bytes, files: dict[str, bytes], release: str) -> Outcome | tuple[str, str]:
        from distributed import get_worker

        # Kept from the first point, since a process goes on running the code that it loaded.
        worker = get_worker()
        if not hasattr(worker, "mcbound_release"):
            vars(worker)["mcbound_release"] = installed()
        if (theirs := vars(worker)["mcbound_release"]) != release:
            return worker.address, theirs
        from mcbound.cli import cluster_worker

        return cluster_worker.run_packed(task, files)

    return installed(), point


def run_packed(packed: bytes, files: dict[str, bytes]) -> Outcome:
    """Returns the outcome of a pickled task, without the files that it was lent."""
    task = pickle.loads(packed)
    with _ONE_AT_A_TIME:
        return replace(run(replace(task, files=files)), task=task)
