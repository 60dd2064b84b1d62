"""Metropolis samplers on reals whose proposal is a step from the state, or from a point that depends on it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation import real_loops as loops
from mcbound.simulation.code_writer import NoGradient
from mcbound.simulation.compiled_chain import CompiledChain
from mcbound.simulation.native import Code, source_of
from mcbound.simulation.program import Program
from mcbound.spec import model
from mcbound.spec.model import Formula, MetropolisSpec, RealProposal, Spec


def _constants(formulas: Sequence[Formula]) -> Floats:
    return np.array([evaluate(formula.expr, {}) for formula in formulas], dtype=float)


def _kind_and_scales(proposal: RealProposal) -> tuple[int, Floats]:
    match proposal:
        case model.UniformProposal():
            return loops.UNIFORM, _constants(proposal.half_widths)
        case model.CorrelatedProposal():
            return loops.WALK, np.diag(proposal.factor).copy()
        case model.LogNormalProposal():
            return loops.LOG, _constants(proposal.scales)
        case model.LangevinProposal():
            return loops.LANGEVIN, np.sqrt(2 * _constants(proposal.steps))
    return loops.MEANS if proposal.means else loops.WALK, _constants(proposal.scales)


class RealSampler(CompiledChain):
    """A pair's proposals are coupled maximally, by reflection, and one uniform decides on both."""

    def __init__(self, spec: Spec, chain: MetropolisSpec, proposal: RealProposal) -> None:
        super().__init__(spec, chain.space, chain.target)
        (program, where, log), n = self.whole, len(self.names)
        kind, scales = _kind_and_scales(proposal)
        self._means: Sequence[Formula] = getattr(proposal, "means", None) or ()
        means = np.array([program.add(mean.expr) for mean in self._means], dtype=np.int64)
        factor = np.array(getattr(proposal, "factor", np.zeros((0, 0))), dtype=float, order="C")
        where = where if chain.space.where else -1
        self.walk = loops.Walk(kind, program.code, where, log, means, (0, 0), 0, self.low, self.high, scales, factor)
        self._width = program.encoder.width + 2 * n + 1
        self.update_cost = 3e-8 + 2.5e-8 * n + 5e-10 * factor.size + sum(program.costs.values())
        if kind == loops.LANGEVIN:
            self.walk = self._sloped
            self.update_cost += program.costs[log] * (3 if self.walk.slopes[0] else 2 * n)

    @cached_property
    def _slopes(self) -> Program:
        return Program(self.names, gradient=True)

    @cached_property
    def _sloped(self) -> loops.Walk:
        program = self._slopes
        entry = program.add(self.log)
        try:
            code: Code = program.code
        except NoGradient:
            return self.walk
        return self.walk._replace(slopes=code, slope=entry)

    def gradient(self, state: Floats) -> Floats:
        """Return the gradient of the log target at a state."""
        x = self._points(1, self._width, state)[0]
        loops.gradient(self._sloped, x)
        return np.asarray(x[-1 - len(state) : -1])

    def advance(self, state: Floats, gaps: Ints, out: Floats, rng: np.random.Generator) -> tuple[int, int]:
        """Make each number of updates in turn, and write the state after it."""
        points = self._points(3, self._width, state)
        return int(gaps.sum()), self._checked(loops.advance(self.walk, points, gaps, out, source_of(rng)), points[0])

    def couple(self, x: Floats, y: Floats, count: int, rng: np.random.Generator) -> int:
        """Update two states in place. Return the updates until they met, or else 0."""
        points = self._points(6, self._width, x, y)
        met = self._checked(loops.couple(self.walk, points, count, source_of(rng)), points[0])
        x[:], y[:] = points[:2, : len(x)]
        return met

    def _checked(self, result: int, x: Floats) -> int:
        assert self.target
        if result == loops.BAD_CENTRE:
            what = "the proposal's mean" if self._means else "the gradient of the log target"
            raise self.undefined(what, self._means[0] if self._means else self.target.formula, x)
        if result == loops.BAD_STATE and self.walk.kind == loops.LOG and x[: len(self.names)].min() <= 0:
            message = f"a log-normal step cannot leave {self.spell(x)}; start where every coordinate is positive"
            raise InputError(message, self.spec.start.location if self.spec.start else self.spec.location)
        if result < 0:
            raise self.bad_state(x)
        return result
