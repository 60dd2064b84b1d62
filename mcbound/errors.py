"""The ways a run can fail, each with its exit status."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count from 1."""

    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)


NOWHERE = Location()


class McboundError(Exception):
    """A refusal. The message gives the cause, then the remedy."""

    exit_status = 3

    def __init__(self, message: str, location: Location = NOWHERE) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if str(self.location) else self.message


class InputError(McboundError):
    """The input is wrong."""

    exit_status = 2


class NoStationaryLaw(InputError):
    """The chain has no stationary law, or several. That is wrong only if nothing else was asked of it."""


class LimitError(McboundError):
    """The input is past a limit, or a computation could not finish."""


class TooManyStates(LimitError):
    """The states or the transitions are too many to list."""

    effort: int | None = None
    """An effort that would be enough, if one is known and within reason."""


class InternalError(McboundError):
    """Two of mcbound's own results contradict each other, so neither can be given."""


class Unsuited(Exception):
    """The chain lacks the form that a theorem needs. It ends no run: a search gives the text as its reason."""


def internal_error(contradiction: str) -> InternalError:
    """The error for a contradiction, with the request to report it."""
    return InternalError(f"{contradiction}; this is a bug in mcbound: please report it with the spec")
