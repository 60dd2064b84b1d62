"""--explain: each argument as a theorem, its hypotheses with how they were verified, and the numbers."""

import math

from mcbound.report.document import Block, Heading, Items, Paragraph
from mcbound.report.rounding import DOWN, UP, show
from mcbound.results import Bound, Fact, Report

_DIGITS = 10
_VERDICTS = {True: "Holds", False: "Fails", None: "Open"}


def explanation(report: Report) -> list[Block]:
    if not report.proofs:
        return [Heading("Proofs"), Paragraph("No proof was attempted in this run.")]
    proofs = sorted(report.proofs, key=lambda bound: not bound.proved)
    return [block for number, bound in enumerate(proofs, 1) for block in _argument(number, bound)]


def _argument(number: int, bound: Bound) -> list[Block]:
    claim = f"Proved: {_claim(bound)}" if bound.proved else f"Not proved: a bound on {bound.quantity}"
    blocks: list[Block] = [
        Heading(f"{number}. {claim}"),
        Paragraph(f"Theorem ({bound.method}). {bound.theorem}"),
        Items("Hypotheses", [_hypothesis(fact) for fact in bound.facts]),
    ]
    if bound.numbers:
        blocks.append(Items("Numbers", [f"{name} = {value}" for name, value in bound.numbers]))
    return blocks


def _claim(bound: Bound) -> str:
    lower, upper = show(bound.lower, DOWN, _DIGITS), show(bound.upper, UP, _DIGITS)
    if lower == upper:
        return f"{bound.quantity} = {lower}"
    if bound.upper == math.inf:
        return f"{bound.quantity} >= {lower}" if bound.lower else f"bounds on {bound.quantity}"
    return f"{f'{lower} <= ' if bound.lower else ''}{bound.quantity} <= {upper}"


def _hypothesis(fact: Fact) -> str:
    return f"{_VERDICTS[fact.verdict]}: {fact.claim.rstrip('.')} ({fact.reason.rstrip('.')})."
