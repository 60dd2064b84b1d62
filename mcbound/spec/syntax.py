"""Messages for text that is not YAML.

A parser often stops a line after the mistake, and in its own terms. So the usual slips are corrected on trial,
and the message gives the correction that lets the parser go further.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import yaml

from mcbound.errors import InputError, Location

QUOTE = 'put quotes round a formula with commas or brackets, as in "min(x, 5)" or "s[k]"'
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_ODD_SPACE = re.compile("[\u00a0\u1680\u2000-\u200d\u202f\u205f\u2060\u3000\ufeff]")
_KEY = r"^(\s*(?:- +)?[^\W\d][\w.]*)"
_ENTRY = re.compile(r""" *(?:- +)?(?:[\w.]+|".*?"|'.*?'):(?:[ \t]|$)""")
_VALUE = re.compile(rf"{_KEY}: +(\S.*?)(?:\s+#.*)?$")
_LONGEST = 2000
"""Longer lines are written by programs, which make other mistakes."""

_SLIPS = {
    rf"{_KEY}\s*(?::=|=|<-)\s*(?!=)": (r"\1: ", "a key takes a colon, not an equals sign or an arrow"),
    rf"{_KEY}\s*:(?=\S)": (r"\1: ", "a colon needs a space after it"),
    rf"{_KEY}\s*[;\uff1a]\s*": (r"\1: ", "a key takes a plain colon"),
    r"^(\s*)[-*\u2013\u2022](?=[^\W\d]\w*:|\{)|^(\s*)[*\u2013\u2022] +": (r"\1\2- ", "a list's entry starts with `- `"),
    r"^(\s*)(?://+|%+|;+|--(?!-))": (r"\1#", "a comment starts with #"),
    rf"{_KEY}(?: +(?=[\w\[{{\"'.(])|$)": (r"\1: ", "a key needs a colon after it"),
    r"(: +)(?:\[([^][(),]+,[^][(),]+)\)|\(([^][(),]+,[^][(),]+)\])": (r"\1[\2\3]", "even at inf, a range takes [ ]"),
    r"([{,] *\w+: +(?:\[[^][]*\]|[^][{},:?]*[^][{},:?\s])) +(?=\w+: )": (
        r"\1, ",
        "keys within braces need a comma between them",
    ),
    r"^(`{3}|~{3})\w*$": ("", "this is Markdown's fence, not part of the spec"),
    r"(?<=[]}\"']),\s*$": ("", "a line takes no comma at its end"),
}
"""A pattern, its replacement, and the cause."""

Repair = Callable[[str], tuple[str, str] | None]
"""Takes a line, and returns it corrected, with the message; None if it lacks that slip."""


def _replacing(pattern: str, replacement: str, cause: str) -> Repair:
    def repair(line: str) -> tuple[str, str] | None:
        fixed = re.sub(pattern, replacement, line, count=1)
        remedy = f"write `{fixed.strip()}`" if fixed else "delete the line"
        return None if fixed == line else (fixed, f"{cause}; {remedy}")

    return repair


def _plain_spaces(line: str) -> tuple[str, str] | None:
    if not (odd := _ODD_SPACE.search(line)):
        return None
    before = line[: odd.start()].strip()[-20:]
    found = f"a {unicodedata.name(odd[0]).lower()} (U+{ord(odd[0]):04X})"
    found = f"after `{before}` stands {found}" if before else f"the space before this key holds {found}"
    narrow = unicodedata.category(odd[0]) == "Cf"
    remedy = "delete it" if narrow else "type ordinary spaces instead"
    return line.replace(odd[0], "" if narrow else " "), f"{found}, which YAML reads as a letter; {remedy}"


def _conditional(line: str) -> tuple[str, str] | None:
    """Another language's conditional, whose colon YAML takes for a key's."""
    if line.lstrip().startswith("name:") or not re.search(r"\?.*:|: +if\b.*:", line):
        return None
    entry, choice = _VALUE.match(line), r"([^?:(){}]+?)\s*\?\s*([^?:]+?)\s*:\s*"
    if entry and len(line) < 200 and re.fullmatch(r"(?:[^?:(){}]+\?[^?:]+:)+[^?:]+", entry[2]):
        fixed = f"{entry[1]}: " + re.sub(choice, r"\2 if \1 else ", entry[2])
        return fixed, f"a formula has no `C ? A : B`; write `{fixed.strip()}`"
    fixed = re.sub(r"\?([^:]*):", r"\1", line) if "?" in line or not entry else f"{entry[1]}: 0"
    return fixed, "a formula's condition takes no colon; write `A if C else B`"


def _one_key_a_line(line: str) -> tuple[str, str] | None:
    entry = _VALUE.match(line)
    if not entry or entry[1].strip() == "name" or not (inner := re.search(r"(^|[,;] *)([\w.]+): ", entry[2])):
        return None
    if entry[2][0] in "{[":
        return None
    if inner[1]:
        return f"{entry[1]}: 0", f"a line holds one key; start a new line at `{inner[2]}:`"
    fixed = f"{entry[1]}: {{{entry[2]}}}"
    return fixed, f"keys within a line need braces; write `{fixed.strip()}`"


def _quoted(line: str) -> tuple[str, str] | None:
    if not (entry := _VALUE.match(line)):
        return None
    value, is_name = entry[2], entry[1].strip() == "name"
    if not is_name and value[0] in "\"'`":
        value = value.replace(value[0], "")
    elif value[0] in "\"'" and (value[-1] == value[0] or value.count(value[0]) == 1):
        value = value[1:].removesuffix(value[0])
    elif not is_name and (value[0] == "{" or (value[0] == "[" and value.count("[") != value.count("]"))):
        return None
    if not is_name and (bars := re.sub(r"\|([^|]+)\|", r"abs(\1)", value)) != value:
        return f"{entry[1]}: 0", f"a formula has no |x|; write `{entry[1].strip()}: {bars}`"
    if not is_name and value[0] == "[" and value[-1] == "]" and " for " not in value:
        return None
    fixed = f"{entry[1]}: {json.dumps(value, ensure_ascii=False)}"
    return fixed, f"YAML takes part of this value for its own punctuation; write `{fixed.strip()}`"


_KEY_REPAIRS = [_plain_spaces, *(_replacing(pattern, *rest) for pattern, rest in _SLIPS.items())]


def slip(text: str) -> str | None:
    """Returns the message for text that YAML read as one value, if it looks like a mistyped `key: value`."""
    text = re.split(r" (?=[\w.]+ ?[:=])", text[:_LONGEST])[0]  # YAML has joined the lines
    repairs = _KEY_REPAIRS[:4]
    return next((found[1] for repair in repairs if (found := repair(text)) and _ENTRY.match(found[0])), None)


def syntax_error(error: Any, text: str, file: str) -> InputError:
    """Returns the parser's error as a message with the line of the mistake and its remedy."""
    mark, lines = error.problem_mark, re.split("\r\n|[\n\r\x85\u2028\u2029]", text)
    if error.context_mark and (mark.index >= len(text.rstrip()) or "simple key" in error.context):
        mark = error.context_mark
    in_brackets = "flow" in (error.context or "")
    if "\t" in "".join(lines[mark.line : mark.line + 1])[: mark.column + 1]:
        remedy = "indent with spaces, not tabs"
    elif "escape" in error.problem or "hexdecimal" in error.problem:
        remedy = "within double quotes a backslash starts an escape; use single quotes, or / in a path"
        if "Unicode" in error.problem:
            remedy = "this escape is no character, or half of a pair; write the character itself"
    elif repaired := _repaired(error, lines, min(mark.line, len(lines) - 1)):
        return InputError(repaired[1], Location(file, repaired[0] + 1))
    elif "quoted scalar" in (error.context or ""):
        mark, remedy = error.context_mark, "close the quote that opens here"
    elif in_brackets and error.context_mark.line != mark.line:
        remedy = f"close the bracket opened on line {error.context_mark.line + 1}, or {QUOTE}"
    else:
        remedy = f"check {'the commas' if in_brackets else 'the indentation'} and the brackets, and {QUOTE}"
    return InputError(f"invalid YAML: {error.problem}; {remedy}", Location(file, mark.line + 1, mark.column + 1))


def _repaired(error: Any, lines: list[str], last: int) -> tuple[int, str] | None:
    """The first correction that takes the parser past this line: the line to change, and the message."""
    for changes in _trials(error, lines, last):
        trial = [changes[k][0] if k in changes else line for k, line in enumerate(lines[: last + 200])]
        try:
            for event in yaml.parse("\n".join(trial), Loader=LOADER):
                if event.start_mark and event.start_mark.line > last + 100:
                    break
        except yaml.MarkedYAMLError as later:
            marks = later.problem_mark, later.context_mark if "block" not in (later.context or "block") else None
            if min(mark.line for mark in marks if mark) <= last:
                continue
        except yaml.YAMLError:
            continue
        return min(changes), changes[min(changes)][1]
    return None


def _trials(error: Any, lines: list[str], last: int) -> Iterator[dict[int, tuple[str, str]]]:
    """Lines with no key run on into the next, so the mistake may be in any of those just above."""
    earlier = (k for k in range(last, -1, -1) if lines[k].strip()[:1] not in ("", "#") and len(lines[k]) <= _LONGEST)
    written, suspects = list(islice(earlier, 100)), list[int]()
    for k in written:
        if k < last and _ENTRY.match(lines[k]):
            break
        suspects.append(k)
    if "flow" in (error.context or "") and error.context_mark.line in written:
        suspects = [error.context_mark.line]
    for repair in (*_KEY_REPAIRS, _conditional, _one_key_a_line, _quoted):
        if changes := {k: found for k in suspects if (found := repair(lines[k]))}:
            yield changes
    if written[:1] == [last] and (_ENTRY.match(lines[last]) or lines[last].lstrip().startswith("- ")):
        yield from _indentations(lines, last, written[1:])


def _indentations(lines: list[str], last: int, earlier: list[int]) -> Iterator[dict[int, tuple[str, str]]]:
    """The line, lined up with the keys or dashes that it may belong beside. Only its writer knows which."""
    text = lines[last].lstrip(" ")
    own, levels = len(lines[last]) - len(text), dict[int, int]()
    for k in earlier:
        width = len(re.findall("^ *" if text.startswith("- ") else "^ *(?:- +)?", lines[k])[0])
        if width < min(levels, default=width + 1) and lines[k].lstrip().startswith("- ") >= text.startswith("- "):
            levels[width] = k
    widths = sorted((width for width in levels if width != own), key=lambda width: abs(width - own))[:2]
    choices = " or ".join(f"line {levels[width] + 1} ({width} spaces)" for width in widths)
    if earlier and levels and own > max(levels):
        choices += f", or indent line {earlier[0] + 1} to match"
    for width in widths:
        yield {last: (" " * width + text, f"this line is indented by {own}; line it up with {choices}")}
