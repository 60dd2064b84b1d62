"""YAML and Python objects as a tree of text, lists and mappings, in which every node knows its place."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import yaml

from mcbound.errors import NOWHERE, InputError, Location
from mcbound.spec.syntax import LOADER, QUOTE, slip, syntax_error

MAX_BYTES = 8 * 2**20
MAX_NODES = 500_000
MAX_DEPTH = 24

_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_ESCAPE = re.compile(r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\.")


class Text(str):
    """A scalar, as written. Its column is that of its first character, where one line holds it all."""

    location: Location = NOWHERE

    @classmethod
    def at(cls, text: str, location: Location) -> Self:
        """Returns this text, marked with its place."""
        self = cls(text)
        self.location = location
        return self


class _Merge(Text):
    """The key `<<`, unquoted."""


class _Null(Text):
    """JSON's null. In YAML the word is text like any other."""


class Items(list[Any]):
    """A list that knows its place in the file."""

    location: Location = NOWHERE


class Fields(dict[Text, Any]):
    """A mapping that knows its place in the file."""

    location: Location = NOWHERE


Node: TypeAlias = Text | Items | Fields


def brief(text: str) -> str:
    """Returns a user's text, quoted and cut short enough to stand in a message."""
    return repr(text if len(text) <= 50 else text[:47] + "...")


def suggest(name: str, known: Iterable[str]) -> str:
    """Returns the remedy for an unknown name: the nearest known one, or else some of them."""
    known = list(known)
    folded = {word.lower(): word for word in known[:2000]}
    if near := difflib.get_close_matches(name.lower()[:100], folded, n=1):
        return f"did you mean {brief(folded[near[0]])}?"
    if not known:
        return "there are none"
    return "choose from " + ", ".join(map(brief, known[:16])) + (", ..." if len(known) > 16 else "")


def decode(data: bytes, file: str) -> str:
    """Returns a file's bytes as text, and refuses any that are not UTF-8."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text; save the file as UTF-8", Location(file, line)) from None


def _check_size(nodes: int, depth: int, location: Location) -> None:
    if nodes > MAX_NODES:
        raise InputError(
            f"the spec holds more than {MAX_NODES:,} values, aliases expanded; move its data to a file", location
        )
    if depth > MAX_DEPTH:
        raise InputError(f"the spec is nested more than {MAX_DEPTH} deep; flatten it", location)


@dataclass
class _Composer:
    """Builds the tree from the parser's events, so that a limit stops the parser too."""

    events: Iterator[Any]
    file: str
    anchors: dict[str, tuple[Node, int]]
    is_json: bool
    nodes: int = 0

    def node(self, event: Any, depth: int, flow: bool = False) -> Node:
        location = Location(self.file, event.start_mark.line + 1, event.start_mark.column + 1)
        before = self.nodes
        self.nodes += 1
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth, location)
        _check_size(self.nodes, depth, location)
        if event.tag is not None:
            remedy = f"remove {brief(event.tag)}, or in a formula write `not` for !"
            raise InputError(f"a spec takes no YAML tags; {remedy}", location)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self.scalar(event, location, flow)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Items(self.children(event, depth))
            node.location = location
        else:
            children = self.children(event, depth)
            node = _fields(zip(children, children, strict=True), location, event.flow_style)
        if event.anchor:
            self.anchors[event.anchor] = node, self.nodes - before
        return node

    def children(self, start: Any, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield self.node(event, depth + 1, start.flow_style)

    def alias(self, event: Any, depth: int, location: Location) -> Node:
        if event.anchor not in self.anchors:
            raise InputError(f"no earlier value is marked &{event.anchor}; define it before its use", location)
        node, size = self.anchors[event.anchor]
        self.nodes += size
        _check_size(self.nodes, depth, location)
        _check_size(0, depth + _depth(node), location)
        return node

    def scalar(self, event: Any, location: Location, flow: bool) -> Text:
        text = event.value
        if flow and not event.style and text.count("(") > text.count(")"):
            remedy = "write a range or a state as [a, b]" if text.rfind("(") == 0 else QUOTE
            raise InputError(f"YAML ends {brief(text)} at the comma inside {{}} or []; {remedy}", location)
        if not event.style and text == "<<":
            return _Merge.at(text, location)
        if not event.style and text == "null" and self.is_json:
            return _Null.at(text, location)
        if event.start_mark.line != event.end_mark.line or event.anchor:
            location = Location(self.file, location.line)
        elif event.style:
            location = Location(self.file, location.line, event.start_mark.column + 2)
        return Text.at(text, location)


def _depth(node: Node) -> int:
    if isinstance(node, Text):
        return 0
    return 1 + max(map(_depth, node.values() if isinstance(node, Fields) else node), default=0)


def _fields(pairs: Iterable[tuple[Node, Node]], location: Location, braces: bool = False) -> Fields:
    fields = Fields()
    fields.location = location
    for key, value in pairs:
        if not isinstance(key, Text):
            raise InputError(f"a key must be a name, not a list or mapping; {QUOTE}", key.location)
        if key in fields:
            raise InputError(f"the key {brief(key)} is given twice; keep one", key.location)
        if not isinstance(value, _Null):  # as with None in a dict
            fields[key] = value
    _check_entries(fields, braces)
    return _merged(fields) if any(isinstance(key, _Merge) for key in fields) else fields


def _check_entries(fields: Fields, braces: bool) -> None:
    for key in fields:  # first, since a key that is indented by odd spaces leaves the one above it empty
        if not key[:1].isprintable() and (message := slip(f"{key}: ...")):
            raise InputError(message, key.location)
    for key, value in fields.items():
        if value != "":
            continue
        remedy = "write one after the colon, indent the lines that belong under it, or leave the key out"
        if key[:1].isdigit():
            remedy = "write numbers with no separators, decimals with a point, and a list as [a, b]"
        elif braces and len(fields) == 1:
            remedy = "braces hold `key: value` pairs, so write one, or remove them from round a formula"
        raise InputError(slip(key) or f"the key {brief(key)} has no value; {remedy}", key.location)


def _merged(written: Fields) -> Fields:
    """YAML's merge key: a mapping's own keys win, then those of the first mapping merged.

    Merged keys stand where `<<` does, even if they are given again, since later params may use them.
    """
    fields = Fields()
    fields.location = written.location
    own = {key: key for key in written}
    for key, value in written.items():
        if not isinstance(key, _Merge):
            fields[key] = value
            continue
        for source in value if isinstance(value, Items) else [value]:
            if not isinstance(source, Fields):
                raise InputError("`<<` merges mappings; write `<<: *a` or `<<: [*a, *b]`", key.location)
            for name, item in source.items():
                fields.setdefault(own.get(name, name), item)
    return fields


def _join_surrogates(text: str) -> str:
    """JSON escapes a character past U+FFFF as a surrogate pair, and YAML as one number."""

    def join(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0]
        character = json.loads(f'"{escape[1]}"')
        return f"\\U{ord(character):08X}"

    def quoted(string: re.Match[str]) -> str:
        return _ESCAPE.sub(join, string[0])

    return _QUOTED.sub(quoted, text) if re.search(r"\\u[dD]", text) else text


def from_yaml(text: str, file: str) -> Node:
    """Returns the tree of a YAML or JSON document."""
    if len(text) > MAX_BYTES:
        raise InputError(f"the spec is larger than {MAX_BYTES >> 20} MB; move its data to a file", Location(file))
    text = _join_surrogates(text)
    try:
        events = yaml.parse(text, Loader=LOADER)
        composer = _Composer(events, file, {}, bool(re.match(r'\s*\{\s*"', text)))
        roots = (composer.node(event, 0) for event in events if isinstance(event, yaml.NodeEvent))
        documents = (root for root in roots if root != "")
        first, second = next(documents, None), next(documents, None)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem) and error.problem_mark:
            _check_size(0, MAX_DEPTH + 1, Location(file, error.problem_mark.line + 1))
        raise syntax_error(error, text, file) from None
    except (yaml.reader.ReaderError, UnicodeError):
        line = next((k for k, row in enumerate(text.split("\n"), 1) if not "".join(row.split()).isprintable()), 1)
        raise InputError("YAML allows no control characters; remove them", Location(file, line)) from None
    if first is None:
        raise InputError("the spec is empty; `mcbound new` lists specs to start from", Location(file, 1))
    if second is not None:
        raise InputError("a second YAML document starts here; give each spec its own file", second.location)
    return first


def from_python(obj: object, location: Location = NOWHERE) -> Node:
    """Returns the tree of a Python object, without the keys that are set to None.

    Numbers become the text that Python prints for them, so 0.1 is 1/10.
    """
    nodes = 0

    def convert(value: Any, depth: int) -> Node:
        nonlocal nodes
        nodes += 1
        _check_size(nodes, depth, location)
        if isinstance(value, Text):
            return value
        if isinstance(value, Mapping):
            pairs = ((key, item) for key, item in value.items() if item is not None)
            return _fields(((convert(k, depth + 1), convert(v, depth + 1)) for k, v in pairs), location)
        if hasattr(value, "toarray"):
            raise InputError("a sparse matrix can stand only as a chain's `rows`; move it there", location)
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            return Text.at(str(value), location)
        items = Items(convert(item, depth + 1) for item in value)
        items.location = location
        return items

    return convert(obj, 0)
