"""The class of a reducible chain that `restrict` keeps, and the refusal where it keeps none."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mcbound.errors import InputError
from mcbound.hypotheses.irreducible import classes, reachable
from mcbound.job import Job
from mcbound.models.starting_law import start_row, weighted_law
from mcbound.models.transitions import Transitions, WholeTransitions
from mcbound.numerics.arrays import Bools, Ints
from mcbound.spec.model import MatrixSpec, Restriction, Spec

_KEEPS = {
    "start": "the class of the start",
    "largest": "the largest closed class",
    "connected": "the largest strongly connected set",
}


def chosen_class(spec: Spec, transitions: Transitions) -> Bools | None:
    """The states that `restrict` picks, or None if it asks for a closed class and there is none whole."""
    found = classes(transitions)
    candidates: Ints = np.arange(len(found)) if spec.restrict == "connected" else np.flatnonzero(found.closed)
    if spec.restrict == "start" and transitions.edges is not None:
        if spec.start and spec.start.weight:
            rows = np.flatnonzero(weighted_law(spec.start.weight, transitions.states).log_mass > -np.inf)
        else:
            rows = np.array([start_row(spec, transitions.states)])
        reached = np.unique(found.labels[np.append(rows, reachable(transitions.edges, int(rows[0])))])
        candidates = reached[found.closed[reached]]
        if len(candidates) > 1 or (len(candidates) and len(reached) > 1):
            raise InputError(
                f"the start is transient, or spans several classes: they are {found.describe(transitions.states)}; "
                f"{_remedy(spec, transitions, 'start in a closed class')}",
                spec.start.location if spec.start else spec.location,
            )
    return found.labels == candidates[found.sizes[candidates].argmax()] if len(candidates) else None


def _works(spec: Spec, transitions: Transitions) -> bool:
    """Whether `restrict` leaves two or more states, and the start among them."""
    named = spec.start and (spec.start.point or spec.start.weight)
    with suppress(InputError):
        keep = chosen_class(spec, transitions) if named or spec.restrict != "start" else None
        if keep is None or keep.sum() < 2:
            return False
        if spec.start and spec.start.weight:
            return bool((weighted_law(spec.start.weight, transitions.states).log_mass[keep] > -np.inf).any())
        return not named or bool(keep[start_row(spec, transitions.states)])
    return False


def _remedy(spec: Spec, transitions: Transitions, otherwise: str) -> str:
    """Advice that names the first setting of `restrict` that would work, if any would."""
    # A truncation cannot show that a class is the largest.
    options: tuple[Restriction, ...] = ("start",) if transitions.exits.any() else ("start", "largest", "connected")
    for option in options:
        if option != spec.restrict and _works(replace(spec, restrict=option), transitions):
            has_no_spec = isinstance(spec.chain, MatrixSpec) and spec.location.line is None
            setting = f"`restrict: {option}`" + f" (with no spec, --set restrict={option})" * has_no_spec
            return f"{otherwise}, or keep {_KEEPS[option]} with {setting}"
    return otherwise


def reducible(spec: Spec, transitions: Transitions) -> InputError:
    """The refusal of a reducible chain, from its transitions or those of a truncation."""
    found = classes(transitions)
    count = "its classes include" if transitions.exits.any() else f"its {len(found):,} classes are"
    remedy = _remedy(spec, transitions, "connect them")
    return InputError(f"the chain is reducible: {count} {found.describe(transitions.states)}; {remedy}", spec.location)


def note_class(keep: Bools, job: Job) -> None:
    """Tell the user that the report is about one closed class."""
    job.note(f"The chain is reducible. This report is for one closed class, of {keep.sum():,} states.")


def kept_transitions(spec: Spec, transitions: WholeTransitions, job: Job) -> WholeTransitions:
    """A finite chain's transitions, or those of the class that `restrict` picks.

    Without `restrict`, a reducible chain is kept whole if there is a question to answer: `reach`, or where its
    transient states lead. One that merely falls into pieces is refused.
    """
    keep, found = np.ones(len(transitions.states), dtype=bool), classes(transitions)
    if len(found) > 1 and (spec.restrict or not (spec.reach or found.transient.any())):
        if (chosen := chosen_class(spec, transitions) if spec.restrict else None) is None:
            raise reducible(spec, transitions)
        keep = chosen
    if keep.sum() < 2:
        subject = "the chain has" if keep.all() else f"`restrict: {spec.restrict}` leaves"
        raise InputError(
            f"{subject} only the state {transitions.states.show(int(keep.argmax()))}, so there is nothing to converge; "
            f"{_remedy(spec, transitions, 'give the chain two or more states that communicate')}",
            spec.location,
        )
    if keep.all():
        return transitions
    inner = transitions.restricted(keep)
    if spec.restrict != "connected" or not classes(transitions).transient[classes(transitions).labels[keep][0]]:
        note_class(keep, job)
        return inner.whole()
    are_rates = spec.continuous_time and not (isinstance(spec.chain, MatrixSpec) and spec.chain.normalize)
    job.note(
        f"The chain is reducible. This report is for its largest strongly connected set, of {keep.sum():,} of its "
        f"{len(keep):,} states. The moves out of it are dropped{'' if are_rates else ', and the rows rescaled'}."
    )
    return (replace(inner, exits=np.zeros(len(inner.states))) if are_rates else inner.rescaled()).whole()
