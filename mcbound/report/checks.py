"""The results of `mcbound check`, for people, JUnit readers and GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from mcbound.errors import Location, McboundError
from mcbound.expect import Verdict
from mcbound.report.blocks import printable
from mcbound.report.json_report import FORMAT, error_record, json_line


@dataclass(frozen=True)
class Checked:
    """The verdicts on one spec, or the error that kept it from being checked."""

    spec: str
    verdicts: Sequence[Verdict] = ()
    error: McboundError | None = None

    @property
    def failures(self) -> list[Verdict]:
        """Returns the verdicts that failed."""
        return [verdict for verdict in self.verdicts if verdict.failure]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def failure_line(verdict: Verdict) -> str:
    """Returns a failed verdict as one line, which starts with its place in the spec."""
    return printable(f"{verdict.location}: {verdict.failure}")


def text(checked: Checked) -> str:
    """Returns the lines that a person reads for one spec."""
    spec, total, failures = printable(checked.spec), len(checked.verdicts), checked.failures
    if checked.error:
        return f"ERROR {spec}\n"
    if not failures:
        return f"ok    {spec} ({_count(total, 'figure') if total else 'nothing expected'})\n"
    lines = [f"FAIL  {spec} ({len(failures)} of {_count(total, 'figure')})"]
    return "\n".join(lines + [f"  {failure_line(verdict)}" for verdict in failures]) + "\n"


def summary(results: Sequence[Checked]) -> str:
    """Returns the closing line, which counts the specs that passed, failed or could not be checked."""
    errors = sum(checked.error is not None for checked in results)
    failed = sum(bool(checked.failures) for checked in results)
    counts = {"passed": len(results) - failed - errors, "failed": failed, "could not be checked": errors}
    return f"{_count(len(results), 'spec')}: " + ", ".join(f"{n} {how}" for how, n in counts.items() if n)


def as_json(checked: Checked) -> str:
    """Returns one spec's result as a line of JSON."""
    if checked.error:
        return json_line(error_record(checked.spec, checked.error))
    failures = [{"figure": v.figure, "line": v.location.line, "message": v.failure} for v in checked.failures]
    counts = {"passed": not failures, "checked": len(checked.verdicts)}
    return json_line({"format": FORMAT, "spec": checked.spec, **counts, "failures": failures})


def github(checked: Checked) -> str:
    """Returns the failures as workflow commands, which GitHub shows beside the spec's lines."""
    problems = [(verdict.location, verdict.failure or "") for verdict in checked.failures]
    if checked.error:
        problems.append((checked.error.location, checked.error.message))
    return "".join(_annotation(*problem) for problem in problems)


def _annotation(place: Location, message: str) -> str:
    def escape(value: object, special: str) -> str:
        return printable(str(value)).translate({ord(c): f"%{ord(c):02X}" for c in special})

    properties = {"file": place.file, "line": place.line, "col": place.column, "title": "mcbound"}
    head = ",".join(f"{key}={escape(value, '%:,')}" for key, value in properties.items() if value)
    return f"::error {head}::{escape(message, '%')}\n"


def junit(results: Sequence[Checked]) -> str:
    """Returns JUnit XML with one test case for each spec."""
    counts = {
        "tests": str(len(results)),
        "failures": str(sum(bool(checked.failures) for checked in results)),
        "errors": str(sum(checked.error is not None for checked in results)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="mcbound")
    for checked in results:
        spec = printable(checked.spec)
        case = ElementTree.SubElement(suite, "testcase", classname="mcbound", name=spec, file=spec)
        lines = [printable(str(checked.error))] if checked.error else list(map(failure_line, checked.failures))
        if lines:
            problem = ElementTree.SubElement(case, "error" if checked.error else "failure", message=lines[0])
            problem.text = "\n".join(lines)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
