"""The note for a formula that may take x for a state's label, where the labels are numbers too."""

import re

import numpy as np

from mcbound.job import Job
from mcbound.models.finite_chain import States
from mcbound.models.hitting_sets import members
from mcbound.spec.model import Formula, Spec

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?")
_AS_MEANT = re.compile(r"""x\s*[=!<>]=?\s*["']|["']\s*[=!<>]=?\s*x|\[\s*x\s*\]""")
"""A comparison with a quoted label, or an index into a list."""


def note_row_numbers(spec: Spec, states: States, job: Job) -> None:
    """Say that x is the row, for each set or observable on which that makes a difference."""
    sets, functions = ({k: f for k, f in part.items() if _uses_row(f)} for part in (spec.reach, spec.observe))
    if not ((sets or functions) and states.labels and all(map(_NUMBER.fullmatch, states.labels))):
        return
    differs = np.array(states.labels, dtype=float) != states.points[:, 0]
    for name, formula in sets.items():
        target = members(formula, states)
        for row in np.flatnonzero(differs & target)[:1]:
            job.note(
                f"In `{formula.text}`, x counts rows from 0, so {name} holds the state labelled "
                f'{states.show(row)}. To name a state by its label, quote it: x == "{states.show(row)}".'
            )
    for formula in list(functions.values())[:1]:
        for row in np.flatnonzero(differs)[:1]:
            job.note(
                f"In `{formula.text}`, x counts rows from 0, so it is {states.points[row, 0]} at the state labelled "
                f'{states.show(row)}. To name a state by its label, quote it: x == "{states.show(row)}".'
            )


def _uses_row(formula: Formula) -> bool:
    return bool(re.search(r"\bx\b", _AS_MEANT.sub(" ", formula.text)))
