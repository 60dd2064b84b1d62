"""The `mcbound` command. It answers Ctrl-C before it imports anything else."""

import os
import signal


def _stop(*_: object) -> None:
    # An exception would not do: inside an import it can be swallowed, or come out as another error.
    try:
        os.write(2, b"\n" * os.isatty(2) + b"Interrupted.\n")
    finally:
        os._exit(128 + signal.SIGINT)


def main() -> None:
    """Runs the command line, and exits with its status."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    # NumPy and SciPy each bring a pool of BLAS threads, whose idle spinning takes the cores from the other's work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    from mcbound import cli

    cli.main(prog_name="mcbound")


if __name__ == "__main__":
    main()
