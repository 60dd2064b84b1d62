"""The command line. Commands import the mathematics only when they run, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from mcbound.cli.bound import bound
from mcbound.cli.check import check
from mcbound.cli.completion import completion
from mcbound.cli.json_schema import schema
from mcbound.cli.messages import as_refusal, error_line
from mcbound.cli.new import new
from mcbound.cli.sample import sample
from mcbound.cli.sweep import sweep

INTERRUPTED = 130
CLOSED_PIPE = 141


class _Commands(click.Group):
    """Gives every ending its own status: click would exit 1, which here means a failed expectation."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            sys.exit(CLOSED_PIPE)
        except Exception as error:
            refusal = as_refusal(error)
            click.echo(error_line(refusal), err=True)
            sys.exit(refusal.exit_status)
        finally:
            try:
                sys.stdout.flush()
            except OSError:  # or Python would try again at exit, and change the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _reuse_freed_memory() -> None:
    """Asks glibc to keep up to 256 MB of freed arrays. Clearing fresh pages costs a fifth of a large report."""
    if sys.platform == "linux":
        # A static Python loads no library, and musl has no mallopt.
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
            mallopt(mmap_threshold, 32 << 20)
            mallopt(trim_threshold, 256 << 20)


@click.group(
    cls=_Commands,
    commands=[bound, check, sweep, sample, new, schema, completion],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mcbound", message="mcbound %(version)s")
def main() -> None:
    """How many steps until this Markov chain has converged? With a proof.

    \b
    Examples:
      mcbound new birth-death > queue.yaml
      mcbound bound queue.yaml --set b=0.4
      mcbound bound P.csv --format json

    \b
    Exit status: 0 done, 1 an expectation failed, 2 bad input or usage,
    3 past a limit or a computation could not finish; in a batch, the highest.
    """
    # Searching the imported libraries for garbage, as they load and at exit, costs a fifth of a small report.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _reuse_freed_memory()
    # Or pydantic would read every installed package's metadata, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", write_through=False)
