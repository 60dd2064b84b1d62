"""Standard error: refusals, and progress during long work."""

import os
import shutil
import sys
import threading
import time
import traceback

import click

from mcbound.errors import LimitError, Location, McboundError
from mcbound.report.blocks import printable

_PATIENCE = 2.0
"""Seconds before any progress shows."""

_REMINDER = 15.0
"""Seconds after which a log is told again of a step that is still running."""


def as_refusal(error: Exception, source: str | None = None) -> McboundError:
    """Returns any exception as an error with a message, a place and an exit status."""
    if os.environ.get("MCBOUND_TRACEBACK") == "1":
        traceback.print_exception(error)
    place = Location(source)
    match error:
        case McboundError(location=at):
            return type(error)(error.message, Location(at.file or source, at.line, at.column))
        case MemoryError():
            return LimitError("out of memory; try a smaller chain, or fewer parts with --only", place)
        case OSError():
            return LimitError(str(error), place)
    cause = f"{type(error).__name__}: {error}"
    return LimitError(f"internal error ({cause}); set MCBOUND_TRACEBACK=1 to see where, and report it", place)


def error_line(error: McboundError) -> str:
    """Returns an error as the one line that the user sees."""
    return printable(f"{str(error.location) or 'mcbound'}: error: {error.message}")


class Progress:
    """One line that rewrites itself on a terminal; in a log, a line every few seconds."""

    def __init__(self, total: int, quiet: bool = False) -> None:
        self.done = 0
        self._total = total
        self._stage = "starting"
        self._shown = ""
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._over = threading.Event()
        if not quiet:
            threading.Thread(target=self._show_until_closed, daemon=True).start()

    def stage(self, label: str, text: str) -> None:
        """Records the step that the task with this label has reached."""
        self._stage = f"{label}: {text}"

    def echo(self, text: str, err: bool = False) -> None:
        """Write without colliding with the progress line."""
        with self._lock:
            self._erase()
            click.echo(text, nl=False, err=err)

    def close(self) -> None:
        """Stops showing progress, and clears its line."""
        with self._lock:
            self._over.set()
            self._erase()

    def _erase(self) -> None:
        if self._live and self._shown:
            click.echo("\r\x1b[K", nl=False, err=True)
            self._shown = ""

    def _show_until_closed(self) -> None:
        began = said = time.monotonic()
        wait = _PATIENCE if self._live else 2 * _PATIENCE
        while not self._over.wait(wait):
            wait = 0.25 if self._live else 5.0
            count = f"{self.done}/{self._total} done. " if self._total > 1 else ""
            news = printable(count + self._stage)
            line = f"[{time.monotonic() - began:.0f} s] {news}"
            with self._lock:
                if self._over.is_set():
                    return
                if self._live:
                    self._erase()
                    click.echo(line[: shutil.get_terminal_size().columns - 1], nl=False, err=True)
                elif news != self._shown or time.monotonic() - said >= _REMINDER:
                    click.echo(line, err=True)
                    said = time.monotonic()
                self._shown = news
