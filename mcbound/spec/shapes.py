"""Messages for a spec whose keys hold the wrong kind of value, from pydantic's errors."""

import re
from collections.abc import Sequence
from decimal import ROUND_UP, Context, Decimal
from typing import Any

from mcbound.errors import NOWHERE, InputError
from mcbound.spec.document import Fields, Node, Text, brief, suggest
from mcbound.spec.syntax import slip

_WANTED = {
    "is_instance_of": "one value",
    "list_type": "a list, as in [a, b]",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "model_attributes_type": "a mapping",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}
_EXAMPLES = {
    "chain": "{kind: birth-death, up: 0.2, down: 0.3}",
    "params": "{b: 0.3, c: 0.2}",
    "integers": "{x: [0, 10]}",
    "reals": "{x: [-inf, inf]}",
    "moves": "[{to: {x: x + 1}, prob: 0.2}]",
    "to": "{x: x + 1}",
    "for": "{k: [0, 9]}",
    "edges": "[[a, b], [b, c]]",
    "observe": "{length: x}",
    "window": "{x: [-8, 8]}",
    "expect": "{gap.truth: {min: 0.01}}",
    "linear": "{step: 1}",
}
_WITH_A_VALUE = {
    "proposal": {
        "log.?normal": "{lognormal: 0.5}`, where 0.5 is the standard deviation of the step in the logarithm",
        "langevin|mala": "{langevin: 0.1}`, where 0.1 is the step",
        "normal|gauss|random.?walk": "{normal: 1}`, where 1 is the standard deviation",
        "uniform": "{uniform: 1}`, where 1 is the half-width",
        "independen": "{independent: exp(-abs(x))}`, with your own density",
        "moves": "{moves: [{to: {x: x + 1}, prob: 1/2}, {to: {x: x - 1}, prob: 1/2}]}`, with your own moves",
    },
    "paths": {"explicit": "{explicit: [[0, 1, 2]]}`, with your own paths"},
}
"""Choices that are written as a mapping, by the words that people try for them."""


def explain(errors: list[Any], root: Fields, kinds: Sequence[str]) -> InputError:
    """Returns one message for all the errors.

    Each branch of a union complains. The branch that got deepest is the one that the user meant.
    """
    deepest = max(errors, key=lambda error: (len(_keys(error, root)), error["type"] not in _WANTED))
    node, kind = deepest["input"], deepest["type"]
    keys = _keys(deepest, root)
    name = next((step for step in reversed(keys) if isinstance(step, str)), "the spec")
    location = getattr(node, "location", NOWHERE)
    if kind == "missing":
        if isinstance(keys[-1] if keys else "", int):
            remedy = "add it, or remove the dash if this continues the entry above"
            return InputError(f"this entry of {name} lacks the key {deepest['loc'][-1]!r}; {remedy}", location)
        return InputError(f"{name} lacks the key {deepest['loc'][-1]!r}; add it", location)
    if kind == "union_tag_not_found" and isinstance(node, Fields):
        for key, value in node.items():
            if key.lower() == "kind" or value in kinds:
                return InputError(f"unknown key {brief(key)}; did you mean 'kind'?", key.location)
        return InputError(f"chain lacks the key 'kind'; {suggest('', kinds)}", location)
    if kind == "union_tag_invalid":
        node, name = node["kind"], "kind"
    wanted = dict.fromkeys(_WANTED[e["type"]] for e in errors if e["input"] is node and e["type"] in _WANTED)
    if isinstance(node, Text) and name != "to" and "a mapping" in (wanted or ["a mapping"]) and (found := slip(node)):
        return InputError(found, node.location)
    if context := deepest.get("ctx", {}).get("expected_tags") or deepest.get("ctx", {}).get("expected"):
        return _unknown_choice(name, node, re.findall(r"'([^']+)'", context))
    place = f"each entry of {name}" if keys and isinstance(keys[-1], int) else name
    return InputError(f"{place} must be {', or '.join(wanted) or 'a mapping'}{_example(keys, node, root)}", location)


def _unknown_choice(name: str, node: Node, choices: list[str]) -> InputError:
    written = node if isinstance(node, Text) else ""
    forms = _WITH_A_VALUE.get(name, {})
    for words, form in forms.items():
        if re.search(words, written.lower()):
            return InputError(f"{name} cannot be {brief(written)} alone; write `{name}: {form}", node.location)
    remedy = suggest(written, choices)
    if forms and not remedy.endswith("?"):
        remedy += ", or " + ", ".join(f"{form.partition(':')[0]}: ...}}" for form in forms.values())
    return InputError(f"{name} cannot be {brief(written) if written else 'this'}; {remedy}", node.location)


def _example(keys: list[str | int], node: Node, root: Fields) -> str:
    """How to write it, with the user's own value where there is a place for it."""
    value = node if isinstance(node, Text) and len(node) <= 50 else None
    match keys:
        case ["expect", str(path)]:
            return f"; write `{_expectation(path, value or '0.01')}`"
        case [*_, "to"] if value:
            return f" from a coordinate to its new value; write `to: {_assignment(value, root[Text('chain')])}`"
        case ["observe"] if value:
            return f"; write `observe: {{f: {_in_braces(value)}}}`, where f is a name of your choice"
        case [*_, "moves"] if isinstance(node, Fields):
            return "; start each move with `- `"
        case [*_, str(name)] if name in _EXAMPLES and isinstance(node, list):
            dashes = "remove the dashes, or " * (name != "moves" and any(isinstance(item, Fields) for item in node))
            return f"; {dashes}write it as in `{name}: {_EXAMPLES[name]}`"
        case [*_, str(name)] | [*_, str(name), int()] if name in _EXAMPLES:
            return f"; write it as in `{name}: {_EXAMPLES[name]}`"
    return "; if it is a formula or a name, put quotes round it" * (not isinstance(node, Text))


def _in_braces(formula: str) -> str:
    return f'"{formula}"' if re.search(r"[][,]", formula) else formula


def _assignment(formula: str, chain: Any) -> str:
    if written := re.fullmatch(r"(\w+(?:\[.*?\])?)\s*(?::|=|->|<-)(?!=)\s*(.+)", formula):
        name, formula = written.groups()
    else:
        names = list(chain["integers"]) if isinstance(chain.get("integers"), Fields) else ["x"]
        name = next((word for word in re.findall(r"\w+", formula) if word in names), names[0] if names else "x")
    return f"{{{_in_braces(name)}: {_in_braces(formula)}}}"


def _expectation(path: str, value: str) -> str:
    """Returns the entry of `expect` that holds a figure to a value, allowing for the rounding of a decimal."""
    path += ".truth" * (path in ("gap", "beta"))
    if bound := re.fullmatch(r"([<>])=?\s*(.+)", value):
        return f"{path}: {{{'max' if bound[1] == '<' else 'min'}: {_in_braces(bound[2])}}}"
    rel = ""
    if (digits := re.fullmatch(r"-?(\d*)\.(\d+)(?:[eE][-+]?\d+)?", value)) and (units := int(digits[1] + digits[2])):
        half = Context(prec=1, rounding=ROUND_UP).divide(Decimal("0.5"), units)
        rel = f", rel: {half:f}" * (half > Decimal("1e-6"))
    return f"{path}: {{equals: {_in_braces(value)}{rel}}}"


def _keys(error: Any, node: Any) -> list[str | int]:
    """The error's path through the document, without the names of union branches."""
    keys: list[str | int] = []
    for position, step in enumerate(error["loc"]):
        is_kind = position == 1 and keys == ["chain"]
        if not is_kind and (step in node if isinstance(node, Fields) else isinstance(step, int)):
            keys.append(step)
            node = node[step]
    return keys
