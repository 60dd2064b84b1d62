"""Facts, bounds and the report. Status is a type: nothing is proved unless all its facts hold."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn, TypeAlias

from mcbound.numerics.arrays import Floats, Ints

State: TypeAlias = Any
"""A state as users write it: a number, a label or a list of numbers."""

Status: TypeAlias = Literal["proved", "estimated"]

RATE = "-log beta, at least"
"""The name, among a bound's numbers, of the rate that keeps the digits of a beta near 1."""

MEAN = "mean of "
"""With an observable's name after it, the quantity of a bound on its stationary mean."""

STABILITY = "stability"
"""The quantity of the claim, which has no numeric ends, that the chain has exactly one stationary law."""


@dataclass(frozen=True)
class Fact:
    """A hypothesis that holds, fails or is undecided."""

    claim: str
    verdict: bool | None
    reason: str
    """How it was verified, the witness against it, or what stayed open."""

    @property
    def holds(self) -> bool:
        """Whether the hypothesis is proved."""
        return self.verdict is True

    @property
    def fails(self) -> bool:
        """Whether the hypothesis is proved to be false."""
        return self.verdict is False

    def __bool__(self) -> NoReturn:
        raise TypeError("a Fact may be undecided: ask .holds or .fails")


@dataclass(frozen=True)
class Bound:
    """The claim lower <= quantity <= upper about the whole chain, already rounded outward."""

    quantity: str
    """Such as gap, beta, contraction, eta, distance, mixing, stability, or the mean of an observable."""
    method: str
    """A few words that name the argument."""
    theorem: str
    """Its statement, as --explain prints it."""
    facts: tuple[Fact, ...]
    lower: float = 0.0
    upper: float = math.inf
    numbers: tuple[tuple[str, float | int | str], ...] = ()
    """What a reader needs to check the argument."""
    regions: tuple[tuple[tuple[int, int], ...], ...] = ()
    """On an infinite lattice, the boxes from which the upper end comes. Not part of the JSON report."""
    vectors: tuple[tuple[str, Floats], ...] = field(default=(), compare=False)
    """The parts of the witness that are arrays, such as a test function or edge lengths."""

    @property
    def proved(self) -> bool:
        """Whether the claim rests on hypotheses, and every one of them holds."""
        return bool(self.facts) and all(fact.holds for fact in self.facts) and self.lower <= self.upper

    @property
    def obstacle(self) -> Fact | None:
        """The first hypothesis that fails or is open, if there is one."""
        return next((fact for fact in self.facts if not fact.holds), None)

    @property
    def status(self) -> Status:
        """The word for it in the report."""
        return "proved" if self.proved else "estimated"


def not_proved(quantity: str, method: str, theorem: str, *facts: Fact) -> Bound:
    """A record that a theorem did not apply, for a search to return. Some fact must fail or be open."""
    assert not all(fact.holds for fact in facts)
    return Bound(quantity, method, theorem, facts)


def rejected(quantity: str, method: str, theorem: str) -> Bound:
    """A record that a witness failed its check, for a theorem to return."""
    return not_proved(quantity, method, theorem, Fact("the witness passes its check", None, "it does not"))


@dataclass
class ChainSummary:
    """The whole chain's size and structure. None stands for what is not known, or does not apply."""

    kind: str
    space: Literal["finite", "countable", "continuous"]
    time: Literal["discrete", "continuous"]
    states: int | float | None
    reversible: bool | None = None
    period: int | None = None
    holding: float | None = None
    ergodic: bool | None = None
    """Irreducible, positive recurrent and aperiodic. On a finite space: the matrix is regular."""
    simulated: bool = False
    """Whether the states are too many to list, so that figures which are not proved come from simulation."""

    @property
    def is_listed(self) -> bool:
        """Whether all the states are listed, so that the true figures are computed and not estimated."""
        return self.space == "finite" and not self.simulated


@dataclass
class Gap:
    """The spectral gap: its proved ends, and its true value."""

    lower: float = 0.0
    upper: float = math.inf
    method: str | None = None
    truth: float | None = None
    truth_status: Literal["exact", "estimated"] | None = None
    error: float | None = None
    """How far an estimated `truth` may be off, by the estimate's own evidence. Likewise in the classes below."""


@dataclass
class Beta:
    """The norm of P on functions of mean zero: its proved ends, and its true value."""

    lower: float | None = None
    bound: float | None = None
    truth: float | None = None
    margin: float | None = None
    """1 - truth, with the digits that a float near 1 loses."""
    margin_lower: float | None = None
    """Proved: 1 - beta is at least this."""


@dataclass
class Eigenvalues:
    """The eigenvalues that govern convergence. `slem` is the largest modulus besides the 1."""

    slem: float | None = None
    relaxation_time: float | None = None
    leading: list[complex] | None = None
    """Those of P besides the 1, by falling modulus; in continuous time those of L, by falling real part."""


@dataclass
class PathBound:
    """One path constant, the gap that it guarantees, and its most congested edge."""

    constant: float
    gap: float
    status: Status
    bottleneck: tuple[State, State] | None = None


@dataclass
class TruncationRow:
    """The figures of one truncation or grid."""

    size: int
    states: int
    range: dict[str, tuple[float, float]] | None = None
    gap: float | None = None
    eta: float | None = None
    K: float | None = None
    kappa: float | None = None


@dataclass
class Simulated:
    """The range in which simulation puts a figure. It is evidence, not proof, and either end may be missing."""

    low: int | float | None = None
    high: int | float | None = None


@dataclass
class Distance:
    """The total variation distance at one time: by the path constants, as proved, and as computed."""

    steps: int | float
    paths: float | None = None
    bound: float | None = None
    truth: float | None = None
    error: float | None = None
    lower: float | None = None
    """Proved, as `bound` is: the distance is at least this."""
    simulated: Simulated | None = None


@dataclass
class Mixing:
    """The first time at which the distance is below epsilon: by the path constants, as proved, and as computed."""

    epsilon: float
    paths: int | float | None = None
    bound: int | float | None = None
    truth: int | float | None = None
    error: float | None = None
    lower: int | float | None = None
    simulated: Simulated | None = None


@dataclass
class Observable:
    """The stationary figures of a function of the state."""

    mean: float | None = None
    variance: float | None = None
    autocorrelation_time: float | None = None
    errors: dict[str, float] = field(default_factory=dict)
    """By the name of the figure, for those that are estimated."""
    lower: float | None = None
    """With `upper`, the proved ends of the mean."""
    upper: float | None = None
    steps: list[int | float] = field(default_factory=list)
    transient: list[float | None] = field(default_factory=list)
    """The mean at each of `steps`."""
    precision: float | None = None
    run_length: int | float | None = None
    """The steps or time after which a stationary run's average has the standard error `precision`."""
    error: float | None = None
    """The standard error of a mean that is simulated."""


@dataclass
class Mass:
    """One state's stationary probability."""

    state: State
    probability: float
    error: float | None = None


@dataclass
class Enclosed:
    """A figure's proved ends, and its true value."""

    lower: float | None = None
    upper: float | None = None
    truth: float | None = None
    error: float | None = None


@dataclass
class Reach:
    """The first passage from the start to a set."""

    time: Enclosed = field(default_factory=Enclosed)
    """The expected time, which is inf if the set may never be reached."""
    probability: Enclosed = field(default_factory=Enclosed)
    steps: list[int | float] = field(default_factory=list)
    by: list[float | None] = field(default_factory=list)
    """The chance of having reached the set by each of `steps`."""
    decay: float | None = None
    """How fast the chance of not having reached it finally falls: 1 less the factor a step, or else the rate."""


@dataclass
class Absorption:
    """Where a chain with transient states ends up, and when. The lists of starts have the same order."""

    classes: list[list[State]]
    """The closed classes, each by its first few states."""
    starts: list[State]
    time: list[Enclosed]
    """From each start, the expected time until a closed class is entered."""
    probability: list[list[Enclosed]]
    """From each start, the chance of ending in each class."""


@dataclass
class Cut:
    """A set of at most half the mass that is hard to leave. Computed in floats: no proof."""

    states: list[State]
    """Its heaviest states, 20 at most."""
    size: int
    mass: float
    conductance: float
    cheeger: tuple[float, float]
    """Cheeger's lower and upper estimates of the gap."""


@dataclass
class Detail:
    """Arrays over the chain, or over its widest truncation or finest grid. Not part of the JSON report."""

    names: tuple[str, ...]
    points: Floats
    """One row a state, one column a name."""
    labels: tuple[str, ...] | None
    log_pi: Floats
    slow: Floats | None = None
    """The slow eigenfunction, with mean 0 and variance 1 under pi."""
    edges: tuple[Ints, Ints] | None = None
    congestion: Floats | None = None
    """Each edge's term in eta."""
    curve: list[Distance] = field(default_factory=list)
    """Distances at many steps, for plots."""
    quasi_stationary: dict[str, Floats] = field(default_factory=dict)
    """For each set of `reach`, the long-run law on `points` given that the set has not been reached."""
    warm_up: dict[str, Floats] = field(default_factory=dict)
    """For each observable, rows of a time and the mean then, for plots."""


@dataclass
class Report:
    """All that mcbound has to say of one spec."""

    spec: str
    name: str
    params: dict[str, Any]
    chain: ChainSummary
    gap: Gap = field(default_factory=Gap)
    beta: Beta = field(default_factory=Beta)
    spectrum: Eigenvalues = field(default_factory=Eigenvalues)
    contraction: float | None = None
    """Proved: from each start, the distance after k steps is at most a constant times this to the power k."""
    paths: str | None = None
    bounds: dict[str, PathBound | None] = field(
        default_factory=lambda: dict.fromkeys(("eta", "K", "kappa", "tuned", "lengths"))
    )
    truncations: list[TruncationRow] = field(default_factory=list)
    start: State = None
    """A state, "worst", or {"weight": the formula's text}."""
    worst_start: State = None
    paths_status: Status | None = None
    """The status of the `paths` figures in `distance` and `mixing`."""
    distance: list[Distance] = field(default_factory=list)
    mixing: list[Mixing] = field(default_factory=list)
    stationary: list[Mass] = field(default_factory=list)
    """Every state of a small chain, in order, or the heaviest states of a large one, by falling probability."""
    stationary_mass: float | None = None
    """The probability that those states hold."""
    observe: dict[str, Observable] = field(default_factory=dict)
    reach: dict[str, Reach] = field(default_factory=dict)
    absorption: Absorption | None = None
    acceptance: float | None = None
    acceptance_error: float | None = None
    bottleneck: Cut | None = None
    notes: list[str] = field(default_factory=list)
    step: list[str] = field(default_factory=list)
    """For `kind: draws`, the statements with each law's parameters named."""
    proofs: list[Bound] = field(default_factory=list)
    """The arguments behind the proved figures, and those that stayed open: what --explain prints."""
    detail: Detail | None = None
