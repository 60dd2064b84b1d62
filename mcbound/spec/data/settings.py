"""The settings that say how to read a file, and the refusal that asks for one."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

from mcbound.errors import InputError, Location
from mcbound.spec.document import Text

TABLE_SETTINGS = ("header", "delimiter", "decimal", "comments", "totals")
EDGE_SETTINGS = ("source", "target", "weight", "verbatim")
FILE_SETTINGS = ("variable", "layout", *TABLE_SETTINGS, *EDGE_SETTINGS)


class AmbiguousError(InputError):
    """A file has two readings, and a setting must choose. No other reading is tried after this."""


@dataclass(frozen=True)
class Options:
    """The keys of a spec that bear on reading its file. None leaves the matter to the file's structure."""

    kind: str | None = None
    directed: bool | None = None
    variable: Text | None = None
    layout: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    comments: bool | None = None
    totals: bool | None = None
    source: Text | None = None
    target: Text | None = None
    weight: Text | None = None
    verbatim: bool | None = None

    @classmethod
    def of(cls, section: object) -> Self:
        """Returns the options that a section of a spec sets."""
        return cls(**{field.name: getattr(section, field.name, None) for field in fields(cls)})

    def allow_only(self, names: Iterable[str], data: str, location: Location) -> None:
        """Refuses any setting but these, since it would be ignored for this kind of data."""
        for name in FILE_SETTINGS:
            if name not in names and getattr(self, name) is not None:
                raise InputError(f"{name!r} does not apply to {data}; remove it", location)
