"""Where results go. A file is replaced whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mcbound.errors import InputError, Location


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file, which takes the place of `path` if all goes well."""
    if path.exists() and not path.is_file():  # a pipe or a device
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".mcbound-{os.urandom(6).hex()}{path.suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    """A text file that is replaced at the end, or standard output."""
    if path is None:
        yield sys.stdout
        sys.stdout.flush()
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as out:
        yield out


def protect(inputs: Iterable[str], *outputs: Path | None) -> None:
    """Refuse to write over an input, or to write two results to one file."""
    taken = {os.path.realpath(name) for name in inputs}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise InputError("this run already reads or writes this file; name another", Location(str(path)))
        taken.add(os.path.realpath(path))
