"""The Python API."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from mcbound import results
from mcbound.analysis import analyse
from mcbound.errors import InputError
from mcbound.job import PARTS, Job
from mcbound.report.json_report import as_record, json_line
from mcbound.report.layout import page
from mcbound.report.render import render
from mcbound.report.spreadsheet import records_csv
from mcbound.spec.load import load_spec, spec_from_object

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Part = Literal["spectrum", "paths", "proof", "distance", "observe", "reach"]
Format = Literal["table", "json", "csv", "markdown", "latex", "html"]


class Report(results.Report):
    """The report, with the fields of the JSON report as attributes. It prints as a table."""

    def to_dict(self, explain: bool = False) -> dict[str, Any]:
        """Returns the JSON report as a dict."""
        return as_record(self, explain)

    def render(self, format: Format = "table", explain: bool = False) -> str:
        """Returns the text that `mcbound bound --format` prints."""
        if format == "json":
            return json_line(self.to_dict(explain))
        if format == "csv":
            return records_csv([self.to_dict(explain)])
        return render(page(self, explain), format)

    def plot(self) -> "Figure":
        """Returns the figure of `--plot`. It needs matplotlib, and `detail=True` for its curves and congestion."""
        from mcbound.report.plots import report_figure

        return report_figure([self])

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        return self.render("html")


def bound(
    spec: object,
    *,
    params: Mapping[str, object] | None = None,
    observe: Mapping[str, object] | None = None,
    reach: Mapping[str, object] | None = None,
    start: object = None,
    only: Part | Iterable[Part] | None = None,
    effort: float = 1.0,
    detail: bool = False,
) -> Report:
    """Returns the report that `mcbound bound` gives for a chain.

    `spec` is the path of a spec or matrix file, a spec as a dict, a NumPy or SciPy transition matrix, or a
    NetworkX graph. `params`, `only` and `effort` are `--set`, `--only` and `--effort`. With `detail`, the
    report keeps pi and the slow eigenvector. Raises InputError for bad input, and LimitError past a limit.

    `observe` and `reach` add to the spec's, by name, and `start` replaces its start. Besides a formula, a set may be
    a list of states. On a matrix or a graph a set may also be a boolean mask, and an observable or the start a
    vector with one number for each state.
    """
    parts = frozenset(PARTS if only is None else only.split(",") if isinstance(only, str) else only)
    if not parts or not parts <= set(PARTS):
        raise InputError(f"`only` takes any of {', '.join(PARTS)}")
    if not effort > 0:
        raise InputError("`effort` must be positive")
    overrides = dict(params or {})
    for key, entries in (("observe", observe), ("reach", reach)):
        if not isinstance(entries, Mapping | None):
            raise InputError(f'`{key}` takes a dict, which names each entry; write {key}={{"NAME": ...}}')
        overrides |= {f"{key}.{name}": value for name, value in (entries or {}).items()}
    if isinstance(spec, str | os.PathLike):
        loaded = load_spec(os.fspath(spec), overrides, start=start)
    else:
        loaded = spec_from_object(spec, overrides, start)
    return Report(**vars(analyse(loaded, Job(parts, effort, detail))))
