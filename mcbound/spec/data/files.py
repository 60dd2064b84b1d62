"""Finding and reading a spec's files."""

import gzip
import io
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mcbound.errors import InputError, Location, McboundError
from mcbound.spec.document import Text

MAX_FILE = 256 * 2**20


def suffix(name: str) -> str:
    """Returns a file's ending in lower case, without any .gz."""
    return Path(name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class Files:
    """Reads through a cache of bytes by name, so that a spec can travel with its files."""

    folder: Path
    cache: MutableMapping[str, bytes]

    def read(self, name: str, asked: Location) -> bytes:
        """Returns a file's bytes, unpacked if it is gzipped."""
        if name not in self.cache:
            try:
                with open(name, "rb") as stream:
                    self.cache[name] = _limited(stream.read(MAX_FILE + 1), name)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                raise InputError(f"cannot read {name}: {cause.lower()}; check the path", asked) from None
        if not name.lower().endswith(".gz"):
            return self.cache[name]
        with library("gzip", Location(name)):
            return _limited(gzip.open(io.BytesIO(self.cache[name])).read(MAX_FILE + 1), name)

    def beside_spec(self, file: Text) -> tuple[bytes, str]:
        """Returns the bytes and the path of a file that the spec names."""
        name = str(self.folder / file)
        return self.read(name, file.location), name


def _limited(data: bytes, name: str) -> bytes:
    if len(data) > MAX_FILE:
        message = f"the file is larger than {MAX_FILE >> 20} MB; save a matrix as a sparse .npz file"
        raise InputError(message, Location(name))
    return data


@contextmanager
def library(format_name: str, location: Location) -> Iterator[None]:
    """Returns a context that makes one message of whatever a library raises on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except McboundError:
        raise
    except Exception as error:
        cause = str(error).split(". ")[0].rstrip(".")[:150]
        if "pickle" in str(error):
            cause = "it is damaged or holds Python objects, which are never loaded"
        raise InputError(f"cannot read this as {format_name} ({cause}); save it again", location) from None
