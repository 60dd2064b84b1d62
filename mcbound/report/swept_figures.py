"""The figures that a sweep follows from point to point, named by their dotted paths in the JSON report."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcbound.errors import NOWHERE, InputError
from mcbound.expect import by_path, errors_by_path, lookup, number, written
from mcbound.report.json_report import as_record
from mcbound.report.rounding import label
from mcbound.report.table_cells import state, time_unit
from mcbound.results import Enclosed, Report

_TRUTHS, _UPPERS = ("truth", "mean", "probability"), ("upper", "bound")
_SUBJECTS = (
    (r"(distance\.\d+)\b.*(?<!steps)", r"\1.steps", "time"),
    (r"((?:observe|reach)\..+)\.(?:transient|by)\.(\d+)", r"\1.steps.\2", "time"),
    (r"(stationary\.\d+)(?!\d|\.state).*", r"\1.state", "state"),
    (r"absorption\.(?:time|probability)\.(\d+).*", r"absorption.starts.\1", "start"),
    (r"absorption\.probability\.\d+\.(\d+).*", r"absorption.classes.\1", "class"),
)
"""The paths of entries of lists, each with the path and the name of what such an entry is about."""


@dataclass(frozen=True)
class Swept:
    """A figure's name, and its values at each point."""

    name: str
    values: list[Enclosed]


def read(report: Report, paths: Sequence[str]) -> list[Enclosed]:
    """Returns the figure at each path. Raises InputError if a path names no number."""
    values = by_path(as_record(report))
    errors = errors_by_path(values)
    return [_figure(values, errors, path) for path in paths]


def _figure(values: dict[str, Any], errors: dict[str, float], path: str) -> Enclosed:
    """A path such as `gap` stands for a truth together with its proved ends."""

    def at(*names: str) -> float | None:
        return next((_number(values[key], key) for name in names if (key := f"{path}.{name}") in values), None)

    for name in _TRUTHS:
        if isinstance(values.get(key := f"{path}.{name}", {}), dict):
            continue
        lower, upper = at("lower"), at(*_UPPERS)
        if path == "gap":  # With no proof its ends are 0 and inf, and not null.
            lower, upper = (lower or None) if upper else lower, None if upper == math.inf else upper
        if at(name) is None and (high := at("simulated.high")) is not None:
            return Enclosed(lower, upper, high)
        return Enclosed(lower, upper, at(name), errors.get(key))
    value, last = _number(lookup(values, path, NOWHERE), path), path.rpartition(".")[2]
    if not path.startswith("params.") and last in ("lower", "margin_lower", *_UPPERS):
        return Enclosed(upper=value) if last in _UPPERS else Enclosed(lower=value)
    return Enclosed(truth=value, error=0.0 if path.startswith("params.") else errors.get(path))


def _number(value: Any, path: str) -> float | None:
    if value is None or value in ([], {}):
        return None
    if isinstance(value, list):
        raise InputError(f"{path} is a list; name an entry, counting from 0, such as {path}.0")
    if number(value) is None:
        raise InputError(f"{path} is {written(value)}, which is not a number; see --format json for the figures")
    return value if isinstance(value, int) else float(value)


def swept(reports: Sequence[Report], paths: Sequence[str] = ()) -> list[Swept]:
    """Returns the figures at these paths. By default they are those of the main figures that some point has."""
    names = {path: path for path in paths} or _defaults(reports)
    rows = []
    for report in reports:
        values = by_path(as_record(report))
        errors = errors_by_path(values)
        rows.append([_figure(values, errors, path) if path in values else Enclosed() for path in names])
    found = [Swept(name, [row[k] for row in rows]) for k, name in enumerate(names.values())]
    return [figure for figure in found if paths or any(value != Enclosed() for value in figure.values)]


def mismatches(reports: Sequence[Report], paths: Sequence[str]) -> list[str]:
    """Returns a warning for each path whose place in a list stands for different things at different points."""
    records, found = [by_path(as_record(report)) for report in reports] if paths else [], []
    for path in paths:
        for pattern, template, what in _SUBJECTS:
            key = match.expand(template) if (match := re.fullmatch(pattern, path)) else None
            if len({repr(values[key]) for values in records if key in values}) > 1:
                remedy = "list the times under `steps`" if what == "time" else f"see {key} in the JSON report"
                found.append(f"{path} is not for the same {what} at every point; {remedy}.")
    return found


def _defaults(reports: Sequence[Report]) -> dict[str, str]:
    names, unit = {"gap": "spectral gap"}, time_unit(reports[0])
    for k, rows in enumerate(zip(*(report.mixing for report in reports if report.mixing), strict=False)):
        is_fixed = len({row.epsilon for row in rows}) == 1
        names[f"mixing.{k}"] = f"{unit} to TV < {label(rows[0].epsilon) if is_fixed else 'epsilon'}"
    names |= {f"observe.{name}": f"stationary mean of {name}" for report in reports for name in report.observe}
    for name, reach in (item for report in reports for item in report.reach.items()):
        if reach.time.truth != math.inf:
            names[f"reach.{name}.time"] = f"expected {unit} to {name}"
        if reach.time.truth in (None, math.inf):
            names[f"reach.{name}.probability"] = f"probability of reaching {name}"
    return names | absorption_paths(reports)


def absorption_paths(reports: Sequence[Report]) -> dict[str, str]:
    """Returns the path and the name of one time to absorption, if the spec asks for no other first passage."""
    found = [report.absorption.starts for report in reports if report.absorption]
    if not found or reports[0].reach:
        return {}
    k = found[0].index(reports[0].start) if reports[0].start in found[0] else 0
    name = f"expected {time_unit(reports[0])} to absorption from {state(found[0][k])}"
    return {f"absorption.time.{k}": name} if all(starts[k : k + 1] == [found[0][k]] for starts in found) else {}
