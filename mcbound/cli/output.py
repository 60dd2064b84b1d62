"""Where results go. A file is replaced whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mcbound.cli.signals import interruptible
from mcbound.errors import LimitError, Location

_LOCK_SECONDS = 30


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file, which takes the place of `path` if all goes well."""
    if path.exists() and not path.is_file():  # a pipe or a device
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".mcbound-{os.urandom(6).hex()}{path.suffix}")
    with interruptible():
        try:
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    """Yields a text file that replaces `path` at the end, or standard output if there is no path."""
    if path is None:
        yield sys.stdout
        sys.stdout.flush()
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as out:
        yield out


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Returns a context that one run at a time holds for this file."""
    from filelock import SoftFileLock, Timeout

    # A soft lock leaves no file in the user's repository, and needs nothing of a network file system.
    lock = SoftFileLock(f"{path.resolve()}.lock", timeout=_LOCK_SECONDS)
    try:
        with interruptible(), lock:
            yield
    except Timeout:
        message = f"another run is updating this file; if none is, delete {lock.lock_file} and run again"
        raise LimitError(message, Location(str(path))) from None
