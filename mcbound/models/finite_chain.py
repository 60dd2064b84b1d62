"""The one finite chain in which every finite spec, truncation and refinement ends."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.logspace import log_sum_by
from mcbound.results import Fact, State


@dataclass(frozen=True, eq=False)
class States:
    """The states, in lexicographic order of their coordinates."""

    names: tuple[str, ...]
    points: Ints | Floats
    """One row a state, one column a name. Integers may be as narrow as int8."""
    labels: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.points)

    def show(self, index: int) -> State:
        """The state as users write it."""
        if self.labels is not None:
            return self.labels[index]
        point = self.points[index].tolist()
        return point[0] if len(point) == 1 else point

    def columns(self) -> dict[str, Any]:
        """Each coordinate's values at all the states, by its name."""
        return {name: self.points[:, k] for k, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class Edges:
    """The positive off-diagonal rates, in canonical CSR order. Logs, since a rate may underflow."""

    indptr: Ints
    heads: Ints
    log_rates: Floats
    error: float
    """A bound on the absolute error of each log rate."""

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.indptr) - 1

    @cached_property
    def tails(self) -> Ints:
        """The state from which each edge leads."""
        return np.repeat(np.arange(self.size, dtype=self.heads.dtype), np.diff(self.indptr))

    def matrix(self, values: Any) -> "csr_array[Any]":
        """The sparse matrix with one value on each edge."""
        return csr_array((values, self.heads, self.indptr), shape=(self.size, self.size))

    @cached_property
    def rates(self) -> "csr_array[Any]":
        """The rates as a sparse matrix. The tiniest underflow to 0."""
        return self.matrix(np.exp(self.log_rates))

    @cached_property
    def leaving(self) -> Floats:
        """q(x), the total rate out of each state."""
        return np.asarray(self.rates @ np.ones(self.size))

    @cached_property
    def log_leaving(self) -> Floats:
        """log q(x), which keeps its digits where the rates underflow."""
        return log_sum_by(self.tails, self.log_rates, self.size)

    @cached_property
    def reverse(self) -> Ints | None:
        """The index of each edge's reverse, if every edge has one."""
        flipped = self.matrix(np.arange(len(self.heads), dtype=self.indptr.dtype)).tocsc()
        same = np.array_equal(flipped.indptr, self.indptr) and np.array_equal(flipped.indices, self.heads)
        return flipped.data if same else None

    @cached_property
    def transposed(self) -> "Edges":
        """The same edges, each turned round."""
        flipped = self.matrix(np.arange(len(self.heads), dtype=self.indptr.dtype)).tocsc()
        return Edges(flipped.indptr, flipped.indices, self.log_rates[flipped.data], self.error)

    @cached_property
    def components(self) -> tuple[int, Ints]:
        """The number of strongly connected components, and the one that holds each state."""
        count, labels = connected_components(self.matrix(self.log_rates), connection="strong")
        labels.flags.writeable = False
        return count, labels

    @cached_property
    def line(self) -> tuple[Floats, Floats] | None:
        """On a birth-death chain, the log rates from x to x + 1 and from x + 1 to x."""
        if len(self.heads) != 2 * (self.size - 1) or np.any(np.abs(self.heads - self.tails) != 1):
            return None
        return self.log_rates[0::2], self.log_rates[1::2]


class Operator(Protocol):
    """A kernel P with too many entries to list. Its generator is P - I in either time."""

    def push(self, law: Floats) -> Floats:
        """law P, for one law or for several as columns."""

    def pull(self, function: Floats) -> Floats:
        """P function"""

    @property
    def cost(self) -> int:
        """Operations in one push or pull."""

    @property
    def error(self) -> float:
        """A bound on the L1 error of pushing one law."""


@dataclass(frozen=True)
class Scan:
    """Says that P is lazy I + (1 - lazy) G, where G is pi's Gibbs sampler on the states' coordinates."""

    systematic: bool
    lazy: Fraction


@dataclass(frozen=True, eq=False)
class FiniteChain:
    """An irreducible chain on two or more states, with `lazy` applied. Its kernel is edges or an operator.

    It may be a truncation or a grid, so it carries no facts to prove anything from: see WholeChain.
    """

    states: States
    edges: Edges | None
    log_pi: Floats
    """Normalised."""
    pi_error: float
    """A bound on the absolute error of each log pi; inf where none is known."""
    holding: Floats | None
    """P(x, x), or None in continuous time. Exact zeros are 0."""
    holding_error: float
    """A bound on the absolute error of each holding probability."""
    reversible: Fact
    period: int = 1
    operator: Operator | None = None
    scan: Scan | None = None

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.states)

    @property
    def continuous_time(self) -> bool:
        """Whether the edges hold rates, and not probabilities."""
        return self.holding is None

    @cached_property
    def pi(self) -> Floats:
        """The stationary law. Its tiniest masses underflow to 0."""
        return np.exp(self.log_pi)

    @property
    def least_holding(self) -> float:
        """A lower bound on every P(x, x)."""
        if self.holding is None:
            return 0.0
        return max(0.0, float(np.nextafter(self.holding.min() - self.holding_error, -1.0)))


@dataclass(frozen=True, eq=False)
class WholeChain(FiniteChain):
    """A finite chain as the user wrote it: no truncation and no grid. Theorems about finite chains take only this."""

    facts: tuple[Fact, ...] = field(kw_only=True)
    """What any proof about this chain rests on: valid rates and irreducibility."""


@dataclass(frozen=True, eq=False)
class Law:
    """A start: its law conditioned on a FiniteChain's states."""

    log_mass: Floats
    """Normalised; -inf off the support."""
    error: float = 0.0
    """A bound on the absolute error of each finite log."""
    outside: float = 0.0
    """An upper bound on the mass that the start puts on other states."""


@dataclass(frozen=True, eq=False)
class Exterior:
    """What a truncation leaves out of a chain."""

    exits: Floats
    """For each state, an upper bound on its suppressed rate out of the truncation."""
    mass: float
    """An upper bound on the total variation between the two stationary laws, and so on the mass outside."""
    facts: tuple[Fact, ...]
    is_conditioned: bool = True
    """Whether the truncation's pi is the whole chain's, conditioned on the truncation."""
