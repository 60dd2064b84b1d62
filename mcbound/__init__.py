"""Proved convergence bounds for Markov chains: `mcbound.bound(spec)` gives the report."""

TYPE_CHECKING = False  # Nothing is imported here, not even `typing`: the command cannot yet answer Ctrl-C.

if TYPE_CHECKING:
    from mcbound.api import Report, bound
    from mcbound.errors import InputError, InternalError, LimitError, McboundError

__all__ = ["InputError", "InternalError", "LimitError", "McboundError", "Report", "bound"]

if not TYPE_CHECKING:

    def __getattr__(name):
        """NumPy and SciPy load at first use, so that the command line starts at once."""
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'mcbound' has no attribute {name!r}")
        return getattr(import_module("mcbound.errors" if name.endswith("Error") else "mcbound.api"), name)
