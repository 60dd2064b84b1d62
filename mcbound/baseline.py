"""Baselines: the figures of earlier reports, which later ones must match or improve on."""

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import count, takewhile
from pathlib import Path
from typing import Any, TypeAlias

from mcbound.errors import InputError, Location
from mcbound.expect import errors_by_path, flatten, is_close, is_computed, number, written

FORMAT = 1
TOLERANCE = 1e-6
_MOST_ERROR = 1e-4
_NOISE = 1e-12
"""The absolute error of a probability that comes from sums of floats near 1."""

Figures: TypeAlias = dict[str, Any]

_KEPT = (
    *("chain.*", "gap.lower", "gap.upper", "gap.truth", "beta.lower", "beta.bound", "beta.truth"),
    *("spectrum.slem", "spectrum.relaxation_time", "bounds.*.constant", "bounds.*.gap", "bounds.*.status"),
    *("paths_status", "contraction", "acceptance", "distance.*.steps", "mixing.*.epsilon"),
    *(f"{table}.*.{column}" for table in ("distance", "mixing") for column in ("paths", "lower", "bound", "truth")),
    *(f"observe.*.{figure}" for figure in ("mean", "variance", "autocorrelation_time", "lower", "upper")),
    *(f"{table}.*.{column}" for table in ("reach", "absorption") for column in ("lower", "upper", "truth")),
    *("observe.*.steps.*", "observe.*.transient.*", "reach.*.steps.*", "reach.*.by.*", "reach.*.decay"),
    "mixing.*.simulated.*",
    *("stationary.*.probability", "absorption.starts.*", "absorption.classes.*"),
)
_MOST_STATES = 20
"""A chain with more keeps no figures of single states."""
_ROWS = (
    (re.compile(r"(distance\.)(\d+)(\..+)"), "{}{}.steps"),
    (re.compile(r"(mixing\.)(\d+)(\..+)"), "{}{}.epsilon"),
    (re.compile(r"((?:observe|reach)\..+\.)(?:steps|transient|by)\.(\d+)()"), "{}steps.{}"),
)
"""The paths of figures in a row, as a table, an index and a column; and the path of the row's step or epsilon."""


class Baseline:
    """A baseline file. Specs are filed by their path from its folder, so any working directory will do."""

    def __init__(self, path: Path, update: bool, tolerances: Sequence[tuple[str, float]] = ()) -> None:
        if not (update or path.exists()):
            raise InputError("there is no such baseline; write it with --update", Location(str(path)))
        self.changed = False
        self._path, self._update, self._tolerances = path, update, tolerances
        self._folder = path.resolve().parent
        self._specs = _read(path)
        self._updates: list[tuple[str, Figures, frozenset[str]]] = []

    def judge(
        self, source: str, overrides: Mapping[str, str], record: dict[str, Any], only: frozenset[str]
    ) -> dict[str, str | None]:
        """Returns, for each figure compared, how it regressed, or None. An update stores the figures instead."""
        name = source if source == "-" else Path(os.path.relpath(Path(source).resolve(), self._folder)).as_posix()
        key = " --set ".join([name, *(f"{param}={value}" for param, value in sorted(overrides.items()))])
        old, new = self._specs.get(key), figures(record)
        if self._update:
            self._updates.append((key, new, only))
            self.changed |= _updated(old or {}, new, only) != old
            return {}
        if old is None:
            return {"baseline": f"the baseline has no entry for {key}; add it with --update"}
        return compare(old, new, only, self._tolerances, own_errors(record))

    def dump(self) -> str:
        """Returns the file as it is now, with this run's updates: another run may have written it meanwhile."""
        specs = _read(self._path)
        for key, new, only in self._updates:
            specs[key] = _updated(specs.get(key, {}), new, only)
        # One figure a line, in a fixed order, so that it diffs well.
        return json.dumps({"format": FORMAT, "specs": specs}, indent=2, sort_keys=True) + "\n"


def _updated(old: Figures, new: Figures, only: frozenset[str]) -> Figures:
    kept = {path: value for path, value in old.items() if not is_computed(path, only)}
    return {path: value for path, value in new.items() if is_computed(path, only)} | kept


def _read(path: Path) -> dict[str, Figures]:
    place = Location(str(path))
    try:
        stored = json.loads(path.read_bytes(), parse_constant=str)  # NaN is no figure, and so matches none
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"cannot read the baseline: {error.strerror}", place) from None
    except (ValueError, RecursionError) as error:
        place = Location(str(path), getattr(error, "lineno", None))
        raise InputError("this is not a baseline, for it is not JSON; restore or delete it", place) from None
    match stored:
        case {"format": 1, "specs": dict(specs)} if all(isinstance(entry, dict) for entry in specs.values()):
            return specs
        case {"format": int(version)} if version > FORMAT:
            raise InputError(f"baseline format {version} is newer than this mcbound; upgrade it", place)
    raise InputError("this is not a baseline; name a file that `mcbound check --update` wrote", place)


def figures(record: dict[str, Any]) -> Figures:
    """Returns the figures of a JSON report that a baseline stores, by dotted path."""
    if (number(record.get("chain", {}).get("states")) or 0) > _MOST_STATES:
        record = record | {"stationary": None, "absorption": None}
    # Which of several equally slow starts is called the worst may depend on rounding.
    skipped = ("*.errors.*", *["observe.*.steps.*", "observe.*.transient.*"] * (record.get("start") == "worst"))
    return {
        path: value
        for path, value in flatten(record).items()
        if value is not None and _matches(path, _KEPT) and not _matches(path, skipped)
    }


def _matches(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def own_errors(record: dict[str, Any]) -> dict[str, float]:
    """Returns the error of each estimate in a report, by the estimate's path, capped at a small share of it."""
    flat = flatten(record)
    found = errors_by_path(flat)
    if flat.get("chain.space") == "continuous":
        found["chain.holding"] = 2e-6  # It is given to six places.
    known = ((path, error, flat.get(path)) for path, error in found.items() if isinstance(error, float))
    return {path: min(error, _MOST_ERROR * abs(value)) for path, error, value in known if isinstance(value, float)}


def compare(
    old: Figures,
    new: Figures,
    only: frozenset[str],
    tolerances: Sequence[tuple[str, float]] = (),
    errors: Mapping[str, float] = {},
) -> dict[str, str | None]:
    """Returns, for each figure compared, how it regressed, or None. The last matching tolerance counts.

    `errors` gives the absolute changes that the new estimates cannot tell from none.
    """
    verdicts: dict[str, str | None] = {}
    for stored, before in old.items():
        path = _same_row(stored, old, new)
        if path is None or not is_computed(path, only):
            continue
        rel = next((rel for pattern, rel in reversed(tolerances) if fnmatchcase(path, pattern)), TOLERANCE)
        status = _status_path(path)
        was_proved, is_proved = (side.get(status) == "proved" if status else _is_bound(path) for side in (old, new))
        now = new.get(path)
        change = f"was {written(before)}, now {written(now)}"
        floor = max(_floor(path, old, rel), errors.get(path, 0.0))
        if is_close(now, before, rel, floor) or (is_proved and not was_proved):
            verdicts[path] = None
        elif not was_proved:
            verdicts[path] = f"{path} changed: {change}"
        elif now is None or not is_proved or _is_vacuous(path, now):
            verdicts[path] = f"{path} lost its proof: {change}"
        else:
            verdicts[path] = None if _is_tighter(path, before, now) else f"{path} is looser: {change}"
    return verdicts


def _same_row(path: str, old: Figures, new: Figures) -> str | None:
    """Rows are matched by their step or epsilon. None where the spec now asks for other rows."""
    for pattern, key in _ROWS:
        if found := pattern.fullmatch(path):
            table, index, column = found.groups()
            rows = list(takewhile(new.__contains__, (key.format(table, k) for k in count())))
            for k, name in enumerate(rows):
                if new[name] == old.get(key.format(table, index)):
                    return f"{path[: found.start(2)]}{k}{column}"
            return None if rows else path
    return path


def _status_path(path: str) -> str | None:
    """Where to read whether a path figure is proved."""
    if path.startswith("bounds."):
        return path.rpartition(".")[0] + ".status"
    return "paths_status" if path.endswith((".paths", "paths_status")) else None


def _is_bound(path: str) -> bool:
    return path.endswith((".lower", ".upper", ".bound", "contraction"))


def _is_lower(path: str) -> bool:
    return path.endswith((".lower", ".gap"))


def _is_vacuous(path: str, value: Any) -> bool:
    least = "-inf" if path.startswith("observe.") else 0
    return bool(value == (least if _is_lower(path) else "inf"))


def _is_tighter(path: str, before: Any, now: Any) -> bool:
    old, new = number(before), number(now)
    return old is not None and new is not None and (new > old if _is_lower(path) else new < old)


def _floor(path: str, old: Figures, rel: float) -> float:
    """The absolute tolerance of a figure whose true value may be 0, and whose computed one is then noise."""
    if found := re.fullmatch(r"(observe\..+\.)(mean|lower|upper|transient\.\d+)", path):
        lower, upper, variance = (old.get(found[1] + name) for name in ("lower", "upper", "variance"))
        if found[2] != "mean" and ((number(lower) or 0) > 0 or (number(upper) or 0) < 0):
            return 0.0  # The mean is proved not to be 0, so a tail probability is held to its own digits.
        return rel * math.sqrt(abs(variance)) if isinstance(variance, int | float) else 0.0
    noisy = ("distance.*.truth", "beta.truth", "spectrum.slem", "observe.*.autocorrelation_time")
    return _NOISE if _matches(path, (*noisy, "distance.*.lower")) else 0.0
