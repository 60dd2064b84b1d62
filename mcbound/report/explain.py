"""--explain: each argument as a theorem, its hypotheses with how they were verified, and the numbers."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mcbound.report.blocks import Block, Heading, Paragraph, items
from mcbound.report.rounding import DOWN, UP, show
from mcbound.results import MEAN, RATE, STABILITY, Bound, Fact, Report

_DIGITS = 10
_MOST_ENTRIES = 64
_NEAR_ONE = 1e-4
_NAMES = {
    "margin": "1 - beta",
    "mixing": "mixing time",
    "distance": "total variation",
    "tuned": "A(w)",
    "lengths": "A(w)",
}
_ARGUMENTS = {"distance": "k", "mixing": "epsilon"}
_VERDICTS = {True: "Holds", False: "Fails", None: "Open"}


def explanation(report: Report) -> list[Block]:
    """Returns the blocks that `--explain` adds: the proved arguments first, then those that stayed open."""
    proofs = sorted(report.proofs, key=lambda bound: (not bound.proved, bound.quantity != STABILITY))
    blocks = items("One step, with each law's parameters named", report.step)
    if not proofs:
        return [*blocks, Heading("Proofs"), Paragraph("No proof was attempted in this run.")]
    shared = [fact for fact in proofs[0].facts if len(proofs) > 1 and all(fact in b.facts for b in proofs)]
    blocks += items("Hypotheses of every argument below", list(map(_hypothesis, shared)))
    stated: dict[str, int] = {}
    listed: dict[Fact, int] = {}
    for number, bound in enumerate(proofs, 1):
        first = stated.setdefault(bound.theorem, number)
        statement = bound.theorem if first == number else f"As in {first}."
        blocks += [Heading(f"{number}. {_heading(bound)}"), Paragraph(f"Theorem ({bound.method}). {statement}")]
        own = [fact for fact in bound.facts if fact not in shared]
        hypotheses = [_hypothesis(fact) for fact in own if listed.setdefault(fact, number) == number]
        hypotheses += [
            _hypothesis(replace(fact, reason=f"see {listed[fact]}")) for fact in own if listed[fact] < number
        ]
        blocks += items("Hypotheses", hypotheses)
        blocks += items("Numbers", [*(f"{name} = {value}" for name, value in bound.numbers), *_vectors(bound)])
    return blocks


def _vectors(bound: Bound) -> Iterator[str]:
    for name, values in bound.vectors:
        if values.size <= _MOST_ENTRIES:
            yield f"{name} = {values.tolist()}"
        else:
            yield f"{name}: {values.size:,} numbers, which --explain --format json lists"


def _name(bound: Bound) -> str:
    """A distance is named with its step, and a mixing time with its epsilon."""
    given = _ARGUMENTS.get(bound.quantity)
    at = "".join(f" at {name} = {value}" for name, value in bound.numbers if name == given)
    name = _NAMES.get(bound.quantity, bound.quantity)
    return f"({name}{at})" if at else name


def _heading(bound: Bound) -> str:
    if bound.quantity == STABILITY:
        return "Proved: the chain has exactly one stationary law" if bound.proved else "Stability is not proved"
    return f"Proved: {_claim(bound)}" if bound.proved else f"Not proved: a bound on {_name(bound)}"


def _claim(bound: Bound) -> str:
    name, lower, upper = _name(bound), show(bound.lower, DOWN, _DIGITS), show(bound.upper, UP, _DIGITS)
    if bound.quantity == "beta" and 0 < (rate := dict(bound.numbers).get(RATE, 0)) < _NEAR_ONE:  # type: ignore[operator]
        return f"{name} <= exp(-{show(float(rate), DOWN, _DIGITS)})"
    if lower == upper:
        return f"{name} = {lower}"
    # Only a mean can be negative, so a lower end of 0 says nothing of any other figure.
    has_lower = bound.lower > (-math.inf if bound.quantity.startswith(MEAN) else 0)
    if bound.upper == math.inf:
        return f"{name} >= {lower}" if has_lower else f"bounds on {name}"
    return f"{lower} <= {name} <= {upper}" if has_lower else f"{name} <= {upper}"


def _hypothesis(fact: Fact) -> str:
    return f"{_VERDICTS[fact.verdict]}: {fact.claim.rstrip('.')} ({fact.reason.rstrip('.')})."
