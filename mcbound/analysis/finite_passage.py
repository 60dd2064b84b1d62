"""First passage and absorption on a finite chain, which may be reducible."""

from functools import cached_property

import numpy as np

from mcbound.analysis.reach_report import Absorbed, Figure, Passage
from mcbound.errors import InputError
from mcbound.estimates.first_passage import FirstPassage, average
from mcbound.hypotheses.assemble import IS_VALID
from mcbound.hypotheses.irreducible import classes
from mcbound.job import Job
from mcbound.models.assembly import holding_of, slowed
from mcbound.models.finite_chain import Edges, Law
from mcbound.models.hitting_sets import HittingSets, members
from mcbound.models.starting_law import point_law
from mcbound.models.transitions import WholeTransitions
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.results import State
from mcbound.search.green_solver import GreenSolver
from mcbound.spec.model import Formula, Spec
from mcbound.theorems.finite import hitting
from mcbound.theorems.green_function import Stopped

_MOST_STARTS, _MOST_FIGURES = 200, 2000
_MOST_CLASSES, _FEW_CLASSES = 50, 8
_MANY_EDGES = 50_000
"""With more edges than this only a few classes are listed, since each costs a solve."""
_SHOWN = 5
"""The states by which a class is shown."""


class FinitePassage:
    """The proofs and the estimates of `reach` and of `absorption`. `start` is `law` as the report shows it."""

    def __init__(self, spec: Spec, transitions: WholeTransitions, start: State, law: Law | None, job: Job) -> None:
        self.spec, self.transitions, self.start, self.law, self.job = spec, transitions, start, law, job
        self.classes = classes(transitions)
        self._transient = ~self.classes.closed[self.classes.labels]
        self._targets = {name: self._target(name, formula) for name, formula in spec.reach.items()}
        self._solvers: dict[bytes, GreenSolver] = {}

    def _target(self, name: str, formula: Formula) -> Bools:
        states = self.transitions.states
        if not (target := members(formula, states)).any():
            kept = " that `restrict` keeps" if self.spec.restrict else ""
            raise InputError(
                f"the set {name} is empty: `{formula.text}` holds at none of the {len(states):,} states{kept}, which "
                f"run from {states.show(0)} to {states.show(len(states) - 1)}; name a set that has some of them",
                formula.location,
            )
        return target

    @cached_property
    def _edges(self) -> Edges:
        edges, unlisted = self.transitions.edges, self.transitions.unlisted
        if edges is None:
            assert unlisted is not None
            edges = unlisted[1]()
        return slowed(edges, self.spec.lazy)

    @cached_property
    def _estimates(self) -> FirstPassage:
        holding = holding_of(self.spec, self.transitions)
        return FirstPassage(self._edges, holding, self.job, lambda live: self._solver(live).equations)

    def _solver(self, live: Bools) -> GreenSolver:
        if (key := live.tobytes()) not in self._solvers:
            self._solvers[key] = GreenSolver(Stopped(self._edges, live), self.job)
        return self._solvers[key]

    def _forget(self) -> None:
        """Free the factors that were made for another set."""
        self._solvers.clear()
        vars(self).pop("_estimates", None)

    def _times(self, name: str, sets: HittingSets, live: Bools, rows: Ints | None) -> hitting.Enclosure:
        solver = self._solver(live)
        return hitting.times(name, (IS_VALID,), sets, solver.stopped, solver.witness(Interval(1.0), rows))

    def _chances(self, name: str, sets: HittingSets, live: Bools, rows: Ints) -> hitting.Enclosure:
        solver = self._solver(live)
        witness = solver.witness(hitting.chance_source(sets, solver.stopped), rows)
        return hitting.chances(name, (IS_VALID,), sets, solver.stopped, witness)

    @cached_property
    def absorption_times(self) -> hitting.Enclosure:
        """From every state, the proved time until a closed class is entered."""
        transient = self._transient
        return self._times("absorption", HittingSets(self._edges, ~transient, transient), transient, None)

    def transient_decay(self) -> float | None:
        """How fast the chance of being in a transient state finally falls, from the slowest of them."""
        return self._estimates.decay(self._transient, self._transient.astype(float))[0]

    def reach(self) -> dict[str, Passage]:
        """The first passage to each of the spec's sets."""
        count = self.transitions.unlisted[0] if self.transitions.unlisted else 0
        if not self.job.affords("first passage, which lists every transition", 2e-6 * count, 2.5e-7 * count):
            return dict.fromkeys(self._targets, Passage())
        return {name: self._passage(name, target) for name, target in self._targets.items()}

    def _passage(self, name: str, target: Bools) -> Passage:
        if len(self._targets) > 1 and len(self._edges.heads) > _MANY_EDGES:
            self._forget()
        self.job.stage(f"the first passage to {name}")
        start = self.law or self._worst_start(name, target)
        support = start.log_mass > -np.inf
        sets, rows = HittingSets(self._edges, target, support), np.flatnonzero(support)
        if self.law is None and sets.sure.all():
            time = self._times(name, sets, ~target, None).greatest(int(rows[0]))
        else:
            live = sets.timed & sets.sure[rows].all()  # An infinite time needs no solve.
            time = self._times(name, sets, live, rows).from_law(start)
        chance = self._chances(name, sets, sets.on_the_way & ~sets.sure, rows).from_law(start)
        return Passage(time, chance, self._estimates.estimate(target, start, self.spec.steps), self.transitions.states)

    def _worst_start(self, name: str, target: Bools) -> Law:
        """The state with the longest expected time to the target, which a note names."""
        states = self.transitions.states
        sets = HittingSets(self._edges, target, np.ones(len(states), dtype=bool))
        row, why = int(sets.never.argmax()), "the worst start, from which it never comes"
        if not sets.never.any():
            row, why = int(np.argmin(target)), "as the worst start was not found"
            if (times := self._estimates.times(sets)) is not None:
                row, why = int(times.argmax()), "the start with the longest expected time"
        self.job.note(f"The passage to {name} is from {states.show(row)}, {why}. Set `start` for another.")
        return point_law(len(states), row)

    def absorption(self) -> Absorbed | None:
        """From the transient states, the time until a closed class is entered, and the chance of each."""
        transient, states, labels = self._transient, self.transitions.states, self.classes.labels
        if not transient.any():
            return None
        self.job.stage("absorption")
        true_times = self._estimates.times(HittingSets(self._edges, ~transient, transient))
        start = self.law or point_law(len(states), int((transient if true_times is None else true_times).argmax()))
        support, listed = np.flatnonzero(start.log_mass > -np.inf), self._listed_classes(start)
        rows = self._listed_starts(support, min(_MOST_STARTS, _MOST_FIGURES // len(listed)))
        is_mixed, wanted = len(support) > 1, np.union1d(rows, support)

        def column(proved: hitting.Enclosure, values: Floats | None) -> list[Figure]:
            figures = [(proved.from_law(start), average(values, start))] if is_mixed else []
            for row in rows.tolist():
                figures.append((proved.at(row), average(None if values is None else values[[row]], point_law(1, 0))))
            return figures

        shown = [[states.show(row) for row in np.flatnonzero(labels == label)[:_SHOWN]] for label in listed]
        columns, is_wanted = [], np.isin(np.arange(len(states)), wanted)
        for label, first in zip(listed, shown, strict=True):
            one = HittingSets(self._edges, labels == label, transient)
            live = transient if len(listed) > 1 else ~one.sure
            name = f"the class of {first[0]}" if self.classes.sizes[label] > 1 else f"state {first[0]}"
            columns.append(
                column(self._chances(name, one, live, wanted), self._estimates.chances(one, live, is_wanted))
            )
        explained = 0 if is_mixed else int(np.argmax(rows == support[0]))
        starts = [self.start] * is_mixed + [states.show(row) for row in rows]
        time = column(self.absorption_times, true_times)
        return Absorbed(shown, starts, time, [list(row) for row in zip(*columns, strict=True)], explained)

    def _listed_classes(self, start: Law) -> Ints:
        """The closed classes in the order of their first states or, if they are many, the likeliest from the start."""
        labels, edges = self.classes.labels, self._edges
        closed = labels[np.sort(np.unique(labels, return_index=True)[1][self.classes.closed])]
        if len(closed) <= (most := _MOST_CLASSES if len(edges.heads) <= _MANY_EDGES else _FEW_CLASSES):
            return np.asarray(closed)
        law, which = np.exp(start.log_mass), "first"
        weights = np.where(np.bincount(labels, law) > 0, np.inf, 0.0)
        source = law * self._transient
        if source.any() and (times := self._estimates.green(self._transient).occupation(source)) is not None:
            weights, which = weights + np.bincount(labels, times @ edges.rates), "likeliest"
        self.job.note(
            f"Absorption lists the {which} {most} of {len(closed):,} closed classes. `reach` can name others."
        )
        return np.asarray(closed[np.argsort(-weights[closed], kind="stable")[:most]])

    def _listed_starts(self, support: Ints, most: int) -> Ints:
        """The transient states and a start that is one state. If they are many, that start and a sample of them."""
        rows, start = np.flatnonzero(self._transient), support if len(support) == 1 else support[:0]
        if len(rows) > most:
            self.job.note(
                f"Absorption is listed from {most} of {len(rows):,} transient states. `start` picks the first."
            )
            rest = np.setdiff1d(rows, start)
            return np.append(start, rest[np.linspace(0, len(rest) - 1, most - len(start)).astype(int)])
        return np.union1d(rows, start)
