"""A validated spec. Params are substituted and loops unrolled: formulas speak only of coordinates."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mcbound.errors import NOWHERE, Location
from mcbound.formula.expr import Expr
from mcbound.numerics.arrays import Bools, Floats


@dataclass(frozen=True)
class Formula:
    """An expression, with the text and the place that it was read from."""

    expr: Expr
    text: str
    location: Location = NOWHERE


@dataclass(frozen=True, eq=False)
class Vector(Formula):
    """A function on a matrix's states that is given by its values. Its `expr` is undefined: only Evaluator reads it."""

    values: Floats = field(default_factory=lambda: np.zeros(0))
    """One for each row. Each is within one rounding of the number that was meant."""

    __eq__, __hash__ = object.__eq__, object.__hash__


@dataclass(frozen=True)
class Axis:
    """One integer coordinate. A vector `s` has the axes `s[0]`, `s[1]`, ..."""

    name: str
    low: int | float
    """An int, or -inf."""
    high: int | float
    values: tuple[int, ...] | None = None
    """Ascending, where only these are taken."""


@dataclass(frozen=True)
class Lattice:
    """A space of integer vectors: the product of its axes, less the states where `where` fails."""

    axes: tuple[Axis, ...]
    permutations: tuple[range, ...] = ()
    """Runs of axes that hold a permutation of 0 to n - 1."""
    where: Formula | None = None


@dataclass(frozen=True)
class RealAxis:
    """One real coordinate and its range."""

    name: str
    low: Expr | None
    """A constant, or None where unbounded."""
    high: Expr | None
    whole: Axis | None = None
    """In a step of draws that has integers and reals, the integer coordinate that this stands for."""


@dataclass(frozen=True)
class Reals:
    """A space of real vectors: the product of its axes, less the points where `where` fails."""

    axes: tuple[RealAxis, ...]
    where: Formula | None = None


@dataclass(frozen=True)
class Move:
    """A jump, and its probability or rate as a formula of the state."""

    to: tuple[tuple[str, Expr], ...]
    """Simultaneous assignments, by axis name."""
    rate: Formula
    over: Axis | None = None
    """An index with an infinite range. `to` and `rate` then speak of it too, and there is one move for each value."""


@dataclass(frozen=True)
class Density:
    """An unnormalised density, given as it is or as its logarithm."""

    formula: Formula
    is_log: bool = False


@dataclass(frozen=True)
class NeighbourProposal:
    """Picks a coordinate uniformly, then proposes its next value up or down."""


@dataclass(frozen=True)
class MovesProposal:
    """Proposes each of these moves with its probability."""

    moves: tuple[Move, ...]


@dataclass(frozen=True)
class IndependentProposal:
    """Proposes a draw from this density, whatever the current state."""

    density: Density


@dataclass(frozen=True)
class NormalProposal:
    """Proposes a normal draw around `means`, or around the current state if there are none."""

    scales: tuple[Formula, ...]
    """Positive constants, one an axis."""
    means: tuple[Formula, ...] | None = None


@dataclass(frozen=True)
class UniformProposal:
    """Proposes a uniform draw from a box centred on the current state."""

    half_widths: tuple[Formula, ...]
    """Positive constants, one an axis."""


@dataclass(frozen=True, eq=False)
class CorrelatedProposal:
    """Proposes a normal step whose covariance is not diagonal."""

    factor: Floats
    """The lower Cholesky factor of the covariance."""


@dataclass(frozen=True)
class LogNormalProposal:
    """Multiplies each coordinate by the exponential of a normal step."""

    scales: tuple[Formula, ...]
    """Positive constants, one an axis."""


@dataclass(frozen=True)
class LangevinProposal:
    """Proposes a normal draw with mean x + h grad log target(x) and variance 2h."""

    steps: tuple[Formula, ...]
    """The positive constants h, one an axis."""


RealProposal: TypeAlias = NormalProposal | UniformProposal | CorrelatedProposal | LogNormalProposal | LangevinProposal
Proposal: TypeAlias = NeighbourProposal | MovesProposal | IndependentProposal | RealProposal


@dataclass(frozen=True)
class MovesSpec:
    """The kinds `moves` and `birth-death`, which is the two moves x + 1 and x - 1."""

    space: Lattice
    moves: tuple[Move, ...]
    stationary: Density | None = None


@dataclass(frozen=True)
class StarSpec:
    """The kind `star`. A state is a value of `i`, and 0 is the centre."""

    weight: Formula
    back: Formula
    leaves: int | float


@dataclass(frozen=True)
class MetropolisSpec:
    """The kind `metropolis`: a Metropolis-Hastings sampler for the target."""

    space: Lattice | Reals
    target: Density
    proposal: Proposal


@dataclass(frozen=True)
class GibbsSpec:
    """The kind `gibbs`, which redraws one random coordinate a step, or all of them in turn."""

    space: Lattice | Reals
    target: Density
    scan: Literal["random", "systematic"]


@dataclass(frozen=True)
class Statement:
    """One draw or one assignment of a number. Its formulas speak of the old state, and of earlier results."""

    result: str
    """The variable that holds its value, which no other statement sets."""
    law: str | None
    """A key of LAWS, or None for an assignment of the one argument."""
    arguments: tuple[Expr, ...]
    limits: tuple[Expr, Expr] | None
    """The ends of a truncation, both included. Either may be infinite."""
    axis: int | None
    """The coordinate that it sets, within whose range the value must lie."""
    label: str
    """The name that the user gave the value, such as rate[3]. It is empty for one that the reader added."""
    text: str
    location: Location


@dataclass(frozen=True)
class DrawsSpec:
    """The kind `draws`: one step runs these statements in order."""

    space: Lattice | Reals
    statements: tuple[Statement, ...]
    results: tuple[str, ...]
    """For each axis, the variable that holds its new value."""
    echoes: tuple[str, ...]
    """The statements as written, with each law's parameters named."""

    @property
    def names(self) -> tuple[str, ...]:
        """The axes' names."""
        return tuple(axis.name for axis in self.space.axes)


@dataclass(frozen=True, eq=False)
class Teleport:
    """A random surfer's jumps to a uniformly random state."""

    chance: Fraction
    """Above 0 and below 1."""
    dangling: Bools
    """The states with no way out, which always jump. In the weights each has a loop, and nothing else."""


@dataclass(frozen=True)
class MatrixSpec:
    """The kinds `matrix` and `graph`. In formulas a state is `x`, its row counted from 0."""

    weights: "csr_array[Any]"
    """Positive float64 entries, each within one rounding of the true one, in canonical CSR order."""
    normalize: bool
    """True: P is each row over its sum, diagonal included. False: off-diagonals are rates."""
    exact: Callable[[int], Fraction | None] | None = None
    """The true value of weights.data[k], or None if irrational. Left out where the floats are exact."""
    labels: tuple[str, ...] | None = None
    rounding: float = 0.0
    """The largest relative error that the entries' digits could hide."""
    teleport: Teleport | None = None


ChainSpec: TypeAlias = MovesSpec | StarSpec | MetropolisSpec | GibbsSpec | DrawsSpec | MatrixSpec

Restriction: TypeAlias = Literal["largest", "start", "connected"]

Point: TypeAlias = tuple[Expr, ...]
"""A state: one constant an axis. A matrix's label is already its row."""


@dataclass(frozen=True)
class Start:
    """A point, a distribution, or with neither the worst start."""

    point: Point | None = None
    weight: Formula | None = None
    location: Location = NOWHERE


@dataclass(frozen=True)
class Paths:
    """The path system that a spec asks for."""

    name: str = "auto"
    """auto, linear, hub, coordinate, coordinate-symmetric, geodesic or explicit."""
    step: Fraction = Fraction(1)
    explicit: tuple[tuple[tuple[int, ...], ...], ...] = ()
    """Paths, each a run of states, each a tuple of coordinates."""
    location: Location = NOWHERE


@dataclass(frozen=True)
class Expectation:
    """What `mcbound check` requires of the figure at a dotted path of the report."""

    path: str
    equals: float | int | str | bool | None = None
    minimum: float | int | None = None
    maximum: float | int | None = None
    rel: float = 1e-6
    location: Location = NOWHERE


@dataclass(frozen=True)
class Spec:
    """A chain, and what to report on it."""

    source: str
    """The file as the user named it."""
    name: str
    kind: str
    chain: ChainSpec
    location: Location = NOWHERE
    """Where the chain is written."""
    params: dict[str, Any] = field(default_factory=dict)
    """As the report shows them: ints, floats and lists."""
    lazy: Fraction = Fraction(0)
    continuous_time: bool = False
    restrict: Restriction | None = None
    paths: Paths = Paths()
    start: Start | None = None
    truncations: tuple[int, ...] | None = None
    window: dict[str, tuple[float, float]] = field(default_factory=dict)
    steps: tuple[int | Fraction, ...] | None = None
    """Ints in discrete time."""
    epsilon: tuple[Fraction, ...] = (Fraction(1, 4), Fraction(1, 100))
    observe: dict[str, Formula] = field(default_factory=dict)
    reach: dict[str, Formula] = field(default_factory=dict)
    """Sets of states, each given by a formula that is not 0 on it."""
    precision: dict[str, Fraction] = field(default_factory=dict)
    """For some observables, the standard error that a run's average should have."""
    seed: int = 0
    lengths: Formula | None = None
    lyapunov: Formula | None = None
    expect: tuple[Expectation, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know, such as rescaling rounded rows."""


def space_of(chain: ChainSpec) -> Lattice | Reals:
    """Returns the state space of a chain of any kind."""
    if isinstance(chain, MatrixSpec):
        return Lattice((Axis("x", 0, chain.weights.shape[0] - 1),))
    if isinstance(chain, StarSpec):
        return Lattice((Axis("i", 0, chain.leaves),))
    return chain.space


def lattice_of(spec: Spec) -> Lattice:
    """The integer points on which a chain lives. It must not be a chain on the reals."""
    space = space_of(spec.chain)
    assert isinstance(space, Lattice)
    return space
