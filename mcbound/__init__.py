"""Proved convergence bounds for Markov chains: `mcbound.bound(spec)` gives the report."""

from typing import TYPE_CHECKING

from mcbound.errors import InputError, LimitError, McboundError

if TYPE_CHECKING:
    from mcbound.api import Report, bound

__all__ = ["InputError", "LimitError", "McboundError", "Report", "bound"]

if not TYPE_CHECKING:

    def __getattr__(name):
        """NumPy and SciPy load at first use, so that the command line starts at once."""
        if name not in __all__:
            raise AttributeError(f"module 'mcbound' has no attribute {name!r}")
        from mcbound import api

        return getattr(api, name)
