"""Holds a JSON report to its spec's `expect` block."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from mcbound.errors import InputError, Location

if TYPE_CHECKING:
    from mcbound.spec.model import Expectation

_NEEDS = {
    "gap.truth*": {"spectrum"},
    "gap.*": {"proof"},
    "beta.truth": {"spectrum"},
    "beta.margin": {"spectrum"},
    "beta.*": {"proof"},
    "contraction": {"proof"},
    "spectrum.*": {"spectrum"},
    "bottleneck*": {"spectrum"},
    "truncations.*.gap": {"spectrum"},
    "truncations.*": {"spectrum", "paths"},
    "bounds.tuned*": {"paths", "proof"},
    "bounds.*": {"paths"},
    "paths": {"paths"},
    "paths_status": {"distance", "paths"},
    "reach.*.lower": {"reach", "proof"},
    "reach.*.upper": {"reach", "proof"},
    "reach.*": {"reach"},
    "absorption.*.lower": {"reach", "proof"},
    "absorption.*.upper": {"reach", "proof"},
    "absorption*": {"reach"},
    "observe.*.lower": {"observe", "proof"},
    "observe.*.upper": {"observe", "proof"},
    "observe.*.steps*": {"observe", "distance"},
    "observe.*.transient*": {"observe", "distance"},
    "stationary*": {"observe"},
    "*.lower": {"distance", "proof"},
    "*.paths": {"distance", "paths"},
    "*.bound": {"distance", "proof"},
    "distance.*": {"distance"},
    "mixing.*": {"distance"},
    "worst_start": {"distance"},
    "observe.*": {"observe"},
    "acceptance": {"observe"},
}
"""The parts of the analysis that a figure needs; the first pattern that matches counts."""

_WHOLE = (
    *("start", "worst_start", "params.*", "bounds.*.bottleneck.*", "bottleneck.states"),
    *("stationary.*.state", "absorption.classes.*", "absorption.starts.*"),
)


@dataclass(frozen=True)
class Verdict:
    """The result of checking one figure. `failure` says what is wrong, and is None if it passed."""

    figure: str
    location: Location
    failure: str | None = None


def parts_for(path: str) -> frozenset[str]:
    """Returns the parts of the analysis that work out the figure at `path`."""
    return frozenset(next((parts for pattern, parts in _NEEDS.items() if fnmatchcase(path, pattern)), ()))


def is_computed(path: str, only: frozenset[str]) -> bool:
    """Returns whether a run with these parts works out the figure at `path`."""
    return parts_for(path) <= only


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Returns the leaves of a record by dotted path. States and list params stay whole."""
    return {path: value for path, value, leaf in _walk(record) if leaf}


def by_path(record: dict[str, Any]) -> dict[str, Any]:
    """Returns every part of a record by dotted path, whether it is a leaf or not."""
    return {path: value for path, value, _ in _walk(record)}


def errors_by_path(flat: dict[str, Any]) -> dict[str, float]:
    """Returns the error of each estimate among these figures, by the estimate's own path."""
    found = {}
    for path, error in flat.items():
        if isinstance(error, float) and "error" in path:
            name = "probability" if path.startswith("stationary.") else "truth"
            found[re.sub(r"_error$|(?<=\.)errors\.", "", re.sub(r"(?<=\.)error$", name, path))] = error
    return {path: error for path, error in found.items() if flat.get(path) is not error}


def _walk(node: Any, prefix: str = "", within_leaf: bool = False) -> Iterator[tuple[str, Any, bool]]:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        path = f"{prefix}{key}"
        whole = isinstance(value, list) and any(fnmatchcase(path, pattern) for pattern in _WHOLE)
        branch = isinstance(value, dict | list)
        yield path, value, not within_leaf and (whole or not branch)
        if branch:
            yield from _walk(value, path + ".", within_leaf or whole)


def number(value: Any) -> Fraction | float | None:
    """Returns a figure as an exact number, however large, or an infinity, or None if it is no number."""
    if value in ("inf", "-inf", math.inf, -math.inf):
        return float(value)
    return Fraction(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def is_close(value: Any, wanted: Any, rel: float, floor: float = 0.0) -> bool:
    """Returns whether two figures agree, to within the relative error `rel` or the absolute error `floor`."""
    found, target = number(value), number(wanted)
    if isinstance(found, Fraction) and isinstance(target, Fraction):
        return abs(found - target) <= max(Fraction(rel) * abs(target), Fraction(floor))
    return bool(value == wanted if found is None or target is None else found == target)


def written(value: Any) -> str:
    """Returns a figure as a message shows it."""
    return str(value) if value in ("inf", "-inf", math.inf, -math.inf) else json.dumps(value)


def check(record: dict[str, Any], expectations: "Iterable[Expectation]", only: frozenset[str]) -> list[Verdict]:
    """Returns a verdict on each expectation whose figure the parts in `only` compute."""
    values = by_path(record)
    return [
        Verdict(wanted.path, wanted.location, _failure(lookup(values, wanted.path, wanted.location), wanted))
        for wanted in expectations
        if is_computed(wanted.path, only)
    ]


def lookup(values: dict[str, Any], path: str, location: Location) -> Any:
    """Returns the figure, or None where the report leaves it out. Raises InputError if no report has such a key."""
    if isinstance(group := values.get(path), dict) and group:
        figures = ", ".join(f"{path}.{key}" for key in list(group)[:6])
        raise InputError(f"{path} holds several figures; name one, such as {figures}", location)
    if path in values:
        return values[path]
    parent = path
    while parent and parent not in values:
        parent, _, key = parent.rpartition(".")
    if parent and (values[parent] in (None, {}) or (isinstance(values[parent], list) and key.isdigit())):
        return None
    near = get_close_matches(path, values, 1)
    remedy = f"did you mean {near[0]}?" if near else "see --format json for the figures"
    raise InputError(f"the report has no figure {path}; {remedy}", location)


def _failure(value: Any, wanted: "Expectation") -> str | None:
    found = number(value)
    if wanted.equals is not None and not is_close(value, wanted.equals, wanted.rel):
        within = f" (rel {wanted.rel:g})" if isinstance(number(wanted.equals), Fraction) else ""
        demand = written(wanted.equals) + within
    elif wanted.minimum is not None and (found is None or found < wanted.minimum):
        demand = f"at least {written(wanted.minimum)}"
    elif wanted.maximum is not None and (found is None or found > wanted.maximum):
        demand = f"at most {written(wanted.maximum)}"
    else:
        return None
    return f"{wanted.path} is {written(value)}, expected {demand}"
