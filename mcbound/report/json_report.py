"""The JSON report: plain values, with no NaN, infinity as text and bounds rounded outward."""

import json
import math
from dataclasses import fields, is_dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mcbound.errors import McboundError
from mcbound.report.rounding import DOWN, NEAREST, UP, Direction, outward
from mcbound.results import Bound, Report

FORMAT = 1

_DIRECTIONS = {
    "Report.contraction": UP,
    "Gap.lower": DOWN,
    "Gap.upper": UP,
    "Beta.lower": DOWN,
    "Beta.bound": UP,
    "Beta.margin_lower": DOWN,
    "PathBound.constant": UP,
    "PathBound.gap": DOWN,
    "Distance.paths": UP,
    "Distance.bound": UP,
    "Mixing.paths": UP,
    "Mixing.bound": UP,
    **{f"{kind}.lower": DOWN for kind in ("Distance", "Mixing", "Observable", "Enclosed", "Bound")},
    **{f"{kind}.upper": UP for kind in ("Observable", "Enclosed", "Bound")},
}


def as_record(report: Report, explain: bool = False) -> dict[str, Any]:
    """Returns a report as a dict of JSON values, with its proofs if `explain` is set."""
    hidden = {"detail"} if explain else {"detail", "proofs"}
    shown = [field.name for field in fields(report) if field.name not in hidden]
    directions = {name: _DIRECTIONS.get(f"Report.{name}", NEAREST) for name in shown}
    return {"format": FORMAT} | {name: plain(getattr(report, name), way) for name, way in directions.items()}


def error_record(spec: str, error: McboundError) -> dict[str, Any]:
    """Returns the record that stands in for the report of a spec that failed."""
    return {"format": FORMAT, "spec": spec, "error": {"message": error.message, **plain(error.location)}}


def json_line(record: dict[str, Any]) -> str:
    """Returns a record as one line of strict JSON."""
    return json.dumps(record, allow_nan=False) + "\n"


def plain(value: Any, direction: Direction = NEAREST) -> Any:
    """Returns a value as JSON can hold it. A float's decimal is rounded in the given direction."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if is_dataclass(value):
        kind = type(value).__name__
        record = {
            field.name: plain(getattr(value, field.name), _DIRECTIONS.get(f"{kind}.{field.name}", NEAREST))
            for field in fields(value)
        }
        if isinstance(value, Bound):
            del record["regions"]
            record |= {
                "status": value.status,
                "numbers": plain(dict(value.numbers)),
                "vectors": plain(dict(value.vectors)),
            }
        return record
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case complex():
            return plain([value.real, value.imag] if value.imag else value.real)
        case Fraction():
            return int(value) if value.denominator == 1 else float(value)
        case float() if math.isnan(value):
            return None
        case float():
            value = outward(value, direction) if direction else value
            return str(value) if math.isinf(value) else value + 0.0  # never -0.0
    return value
