"""Keeps a run from writing over what it reads."""

import os
import re
import stat
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mcbound.errors import InputError, Location, McboundError

if TYPE_CHECKING:
    from mcbound.spec.document import Node

_FILE_KEY = re.compile(r"""\bfile["']?\s*[:=]\s*["']?([^\n"',}#]+)""")


def protect(specs: Iterable[str], streams: Mapping[str, bytes], *outputs: Path | None) -> None:
    """Raises InputError if an output is a spec, a file that a spec names, or another output."""
    written: dict[Hashable, Path] = {}
    for path in filter(None, outputs):
        if (identity := _identity(str(path))) in written:
            raise InputError("this run already reads or writes this file; name another", Location(str(path)))
        if identity is not None:
            written[identity] = path
    for spec in specs if written else ():
        if clash := written.get(_identity("/dev/stdin" if spec == "-" else spec)):
            raise InputError("this run already reads this file; name another to write to", Location(str(clash)))
        for name, location in _data_files(spec, streams):
            if clash := written.get(_identity(str(Path(spec).parent / name))):
                raise InputError(f"{clash} holds this spec's data; name another file to write to", location)


def _identity(name: str) -> Hashable:
    """The same for every link to a file. None for a pipe or a device, which holds nothing to lose."""
    try:
        found = os.stat(name)
    except OSError:
        return os.path.realpath(name)
    except ValueError:
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _data_files(spec: str, streams: Mapping[str, bytes]) -> list[tuple[str, Location]]:
    """Taken from the text, so that a file is safe even if `--set` or a mistake keeps this run from reading it."""
    from mcbound.spec.data.files import Files, suffix
    from mcbound.spec.data.formats import DATA
    from mcbound.spec.document import from_yaml

    if suffix(spec) in DATA or not (spec in streams or os.path.isfile(spec)):
        return []
    text = ""
    try:
        text = Files(Path(), dict(streams)).read(spec, Location(spec)).decode("utf-8-sig", "replace")
        return list(_named(from_yaml(text, spec)))
    except McboundError:
        return [(name.strip(), Location(spec)) for name in _FILE_KEY.findall(text)]


def _named(node: "Node") -> Iterator[tuple[str, Location]]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if key == "file" and isinstance(value, str):
            yield value, key.location
        else:
            yield from _named(value)
