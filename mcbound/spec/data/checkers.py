"""The Markov chains that model checkers export: .tra files from PRISM, Storm and MRMC, and Storm's DRN."""

import re
from dataclasses import replace

import numpy as np

from mcbound.errors import InputError, Location
from mcbound.spec.data.entries import Entries, check_shape
from mcbound.spec.data.lines import content_lines
from mcbound.spec.data.numbers import parse_numbers
from mcbound.spec.data.settings import Options
from mcbound.spec.data.table import Table
from mcbound.spec.document import brief

COUNT = re.compile(r"\d{1,18}")
EXIT_RATE_ROUNDING = 1e-4
"""Storm prints as few as six digits."""


def _entries(rows: list[list[str]], lines: list[int], size: int | None, first: int, top: Location) -> Entries:
    """From transitions `from to value`, between states that count from `first`."""
    if not rows:
        raise InputError("the file lists no transitions; export it again", top)
    table = Table(top.file or "", np.array(rows, dtype=object), np.array(lines), Options(decimal="point"))
    for k in (k for k, row in enumerate(rows) if row[2].startswith("[")):
        raise InputError("a chain with intervals is not read; export a DTMC or CTMC", table.at(k))
    ends = np.stack([table.numbers(0).values, table.numbers(1).values]) - first
    size = int(ends.max()) + 1 if size is None else size
    for k in np.flatnonzero(((ends < 0) | (ends >= size) | (ends % 1 != 0)).any(axis=0))[:1]:
        raise InputError(f"the states are {first} to {size - 1 + first}; correct this transition", table.at(k))
    check_shape((size, size), len(rows), top)
    tails, heads = ends.astype(np.int64)
    return Entries(size, tails, heads, table.numbers(2), top, "sparse", table.lines)


def read_tra(text: str, file: str) -> Entries:
    """Returns a .tra file's entries. PRISM's starts with two counts, Storm's with `dtmc`, and MRMC's with `STATES`."""
    lines, numbers = content_lines(text, file)
    words, top = lines[0].lower().split(), Location(file, int(numbers[0]))
    is_mrmc = words[:1] == ["states"] and len(lines) > 1
    counts = (words[1:] + lines[1].split()[1:]) if is_mrmc else words
    counted = len(counts) == 2 and all(map(COUNT.fullmatch, counts))
    if not counted and words not in (["dtmc"], ["ctmc"]):
        raise InputError(
            "a Markov chain's .tra file starts with `STATES TRANSITIONS`, `dtmc` or `ctmc`; "
            "export a DTMC or CTMC, not an MDP",
            top,
        )
    rows, places = [], []
    for line, number in zip(lines[1 + is_mrmc :], numbers[1 + is_mrmc :].tolist(), strict=True):
        state, *rest = line.split() or [""]
        if all(":" in item for item in rest):
            # PRISM's export by rows: the state, then value:target or value:target:action for each transition.
            listed = [[state, target, value] for value, target, *_ in (item.split(":") for item in rest)]
        elif len(rest) < 2:
            raise InputError("a transition is `from to probability`; complete it", Location(file, number))
        else:
            listed = [[state, *rest[:2]]]
        if not listed and not counted:
            raise InputError("a transition is `from to probability`; complete it", Location(file, number))
        rows += listed
        places += [number] * len(listed)
    if counted and len(rows) != int(counts[1]):
        raise InputError(f"the file lists {len(rows)} transitions and declares {counts[1]}; export it again", top)
    entries = _entries(rows, places, int(counts[0]) if counted else None, int(is_mrmc), top)
    return replace(entries, continuous_time=words == ["ctmc"] or bool(re.match(r"#.*\(CTMC\)", text)))


def _drn_header(lines: list[str], top: Location) -> dict[str, list[str]]:
    """The sections above `@model`, each as its words."""
    sections = {name: rest.split() for name, rest in re.findall(r"@(\w+):?([^@]*)", "\n".join(lines))}
    kind = " ".join(sections.get("type", []))
    if kind.upper() not in ("DTMC", "CTMC"):
        raise InputError(f"a model of type {brief(kind)} is not read; export a DTMC or CTMC", top)
    if sections.get("parameters") or sections.get("placeholders"):
        raise InputError("a parametric model is not read; give its parameters values, and export it again", top)
    if not COUNT.fullmatch(" ".join(sections.get("nr_states", []))):
        raise InputError("the file does not give @nr_states; export it again", top)
    return sections


def read_drn(text: str, file: str) -> Entries:
    """Returns the entries of a DTMC or CTMC in Storm's DRN format. Labels and rewards are passed over."""
    lines, numbers = content_lines(text, file)
    top = Location(file, int(numbers[0]))
    start = next((k for k, line in enumerate(lines) if line.strip() == "@model"), None)
    if start is None:
        raise InputError("a DRN file lists its states below `@model`, which this one lacks; export it again", top)
    sections = _drn_header(lines[:start], top)
    rows, places = [], []
    exits: list[tuple[str, int]] = []
    actions = 0
    for line, number in zip(lines[start + 1 :], numbers[start + 1 :].tolist(), strict=True):
        words = line.split() or [""]
        target, colon, value = line.partition(":")
        if words[:2] == ["state", str(len(exits))]:
            exits.append((next((word[1:] for word in words[2:3] if word.startswith("!")), ""), number))
            actions = 0
        elif words[0] == "action" and not actions:
            actions = 1
        elif colon and exits and target.strip().isdigit():
            rows.append([str(len(exits) - 1), target.strip(), value.strip()])
            places.append(number)
        else:
            message = f"expected `state {len(exits)}`, one `action` a state, or `target : value`; export it again"
            raise InputError(message, Location(file, number))
    if len(exits) != (size := int(sections["nr_states"][0])):
        raise InputError(f"the file lists {len(exits)} states and declares {size}; export it again", top)
    entries = _entries(rows, places, size, 0, top)
    rates = sections["type"][0].upper() == "CTMC"
    if rates:
        _check_exit_rates(entries, exits)
    return replace(entries, continuous_time=rates)


def _check_exit_rates(entries: Entries, exits: list[tuple[str, int]]) -> None:
    """A state's exit rate is the sum of its rates, unless some are lost."""
    given = [state for state, (rate, _) in enumerate(exits) if rate]

    def at(k: int) -> Location:
        return Location(entries.location.file, exits[given[k]][1])

    rates = parse_numbers(np.array([exits[state][0] for state in given], dtype=object), at, "point").values
    sums = entries.row_sums()[given]
    for k in np.flatnonzero(~np.isclose(sums, rates, rtol=EXIT_RATE_ROUNDING, atol=0))[:1].tolist():
        message = f"this state's rates sum to {sums[k]:.6g}, not its exit rate {rates[k]:.6g}; export the file again"
        raise InputError(message, at(k))
