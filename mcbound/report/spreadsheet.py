"""CSV. No cell opens as a spreadsheet formula."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any, TextIO

from mcbound.expect import flatten
from mcbound.report.json_report import plain
from mcbound.results import Detail

_MOST_STATES = 20
_FORMULA = re.compile(r"\s*[-+=@]|\t")
_NEGATIVE = re.compile(r"-[\d.]+(e[-+]?\d+)?")


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Writes a header and rows as CSV."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def write_states(out: TextIO, header: Sequence[str], rows: Iterator[list[Any]]) -> None:
    """Writes a run as CSV. Numbers need no quoting, and a row that is the same object as the last is spelt once."""
    write_csv(out, header, [last := next(rows)])
    if isinstance(last[-1], str):
        csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in rows)
        return
    line = ",".join(map(str, last)) + "\n"
    for row in rows:
        if row is not last:
            last, line = row, ",".join(map(str, row)) + "\n"
        out.write(line)


def records_csv(records: Sequence[dict[str, Any]]) -> str:
    """Returns CSV with a row for each record, and a column for each dotted path that any of them fills."""
    records = [_shortened(record) | {"notes": " ".join(record.get("notes", ()))} for record in records]
    rows = list(map(flatten, records))
    filled = {path for row in rows for path, value in row.items() if value is not None}
    parents = {path[:k] for path in filled for k, c in enumerate(path) if c == "."} - filled
    header = [path for path in dict.fromkeys(path for row in rows for path in row) if path not in parents]
    sections = list(dict.fromkeys(key for record in sorted(records, key=len, reverse=True) for key in record))
    header.sort(key=lambda path: sections.index(path.partition(".")[0]))
    out = StringIO()
    write_csv(out, header, ([row.get(path) for path in header] for row in rows))
    return out.getvalue()


def _shortened(record: dict[str, Any]) -> dict[str, Any]:
    """Without the later entries of lists that have one for each state, since each entry takes several columns."""

    short = dict(record)
    if record.get("stationary"):
        short["stationary"] = record["stationary"][:_MOST_STATES]
    if found := record.get("absorption"):
        short["absorption"] = {key: rows[:_MOST_STATES] for key, rows in found.items()}
        short["absorption"]["probability"] = [row[:_MOST_STATES] for row in found["probability"][:_MOST_STATES]]
    return short


def write_vectors(out: TextIO, detail: Detail) -> None:
    """Writes the stationary law, the slow eigenfunction and any quasi-stationary laws. log_pi keeps tiny masses."""
    names = ["state"] if detail.labels else list(detail.names)
    laws = [f"quasi_stationary.{name}" for name in detail.quasi_stationary]
    write_csv(out, [*names, "pi", "log_pi", "slow", *laws], _vector_rows(detail))


def _vector_rows(detail: Detail) -> Iterator[list[Any]]:
    has_pi = bool((detail.log_pi > -math.inf).any())
    for k, log_pi in enumerate(map(float, detail.log_pi)):
        point = (int(x) if float(x).is_integer() else x for x in detail.points[k].tolist())
        slow = None if detail.slow is None else plain(detail.slow[k])
        pi = [math.exp(log_pi), log_pi] if has_pi else [None, None]
        laws = (plain(law[k]) for law in detail.quasi_stationary.values())
        yield [*([detail.labels[k]] if detail.labels else point), *pi, slow, *laws]


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        value = value.replace("\r", "\n")  # the writer leaves a bare carriage return unquoted
        return "'" + value if _FORMULA.match(value) and not _NEGATIVE.fullmatch(value) else value
    return value
