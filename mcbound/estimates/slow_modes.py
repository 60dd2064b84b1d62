"""A chain's law after a time too long to step, from its slow eigenvalues.

R = (I - sL)^-1 is the chain after an exponential time of mean s. It is a Markov kernel that GTH elimination applies
with no subtraction, however long s is. Arnoldi's iteration on R finds the modes that live about that long, and each is
then moved on by its own eigenvalue. A smaller Krylov space must give the same answer.

If the chain is not reversible, a mode may live long and yet turn so fast that R averages it away, and then Krylov
spaces of both sizes miss it. Arnoldi's residual says how much of the vector a missed mode of any frequency can hold.
"""

import math
from collections.abc import Callable

import numpy as np

from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.gth import Elimination, Wide

DIMENSIONS = (12, 18, 26, 36, 48, 64)
"""The sizes of Krylov space that are tried in turn."""


class Unsettled(Exception):
    """The slow modes do not give a figure that can be trusted."""


class Resolvent:
    """The kernel R of one chain, less its limit. The states are eliminated in the given order."""

    def __init__(self, chain: FiniteChain, scale: float, order: Ints) -> None:
        assert chain.edges is not None
        self.chain, self.scale, edges, size = chain, scale, chain.edges, chain.size
        # Each state is killed at the rate 1/s, into one more state that goes last.
        heads = np.append(np.insert(edges.heads, edges.indptr[1:], size), 0)
        logs = np.append(np.insert(edges.log_rates, edges.indptr[1:], -math.log(scale)), 0.0)
        killed = Edges(np.append(edges.indptr + np.arange(size + 1), len(heads)), heads, logs, 0.0)
        self._factors = Elimination(killed.matrix(logs), 0.0, np.append(order, size))

    def push(self, mass: Floats) -> Floats:
        """Return mass R, with its total taken off as a multiple of pi."""
        image = self._factors.occupation(Wide.of(np.append(mass, 0.0))).floats()[:-1] / self.scale
        return np.asarray(image - image.sum() * self.chain.pi)

    def pull(self, function: Floats) -> Floats:
        """Return R function, less its mean."""
        image = self._factors.solve(Wide.of(np.append(function, 0.0))).floats()[:-1] / self.scale
        return np.asarray(image - self.chain.pi @ image)


class SlowModes:
    """One signed mass of total 0, or one function of mean 0, at times of a few to a few hundred times s."""

    def __init__(self, resolvent: Resolvent, vector: Floats, is_mass: bool) -> None:
        self._resolvent, self._order = resolvent, 1 if is_mass else np.inf
        self._apply: Callable[[Floats], Floats] = resolvent.push if is_mass else resolvent.pull
        self._length = float(np.linalg.norm(vector))
        self._basis = (vector / (self._length or 1.0))[None]
        self._hessenberg = np.zeros((DIMENSIONS[-1] + 1, DIMENSIONS[-1]))
        self._done, self._is_complete = 0, self._length == 0

    def at(self, time: float, tolerance: float, frequency: float) -> tuple[Floats, float]:
        """Return the vector at this time, and its error in total mass or in its largest value.

        No mode that lives so long may turn faster than `frequency`, in radians per unit of time.
        """
        last = None
        for dimension in DIMENSIONS:
            self._grow(dimension)
            found = self._project(min(dimension, self._done), time)
            is_whole = self._is_complete and dimension >= self._done
            if (missed := self._missed(min(dimension, self._done), time, frequency)) <= tolerance:
                if last is not None and (error := float(np.linalg.norm(found - last, self._order))) <= tolerance:
                    return found, max(error, missed)
                if is_whole and np.all(np.isfinite(found)):
                    return found, missed
            last = found
        raise Unsettled

    def _grow(self, dimension: int) -> None:
        if self._is_complete or dimension <= self._done:
            return
        self._basis = np.pad(self._basis, ((0, dimension + 1 - len(self._basis)), (0, 0)))
        while self._done < dimension and not self._is_complete:
            k = self._done
            known, image = self._basis[: k + 1], self._apply(self._basis[k])
            for _ in range(2):
                shares = known @ image
                image -= shares @ known
                self._hessenberg[: k + 1, k] += shares
            self._hessenberg[k + 1, k] = length = float(np.linalg.norm(image))
            self._done, self._is_complete = k + 1, not length > 1e-14
            self._basis[k + 1] = image / max(length, 1e-14)

    @np.errstate(all="ignore")
    def _missed(self, dimension: int, time: float, frequency: float) -> float:
        """The most that a lasting mode outside the Krylov space can hold; inf if rounding could hide one."""
        scale, hessenberg = self._resolvent.scale, self._hessenberg[: dimension + 1, :dimension]
        if dimension == 0 or frequency * scale <= 1:
            return 0.0
        values = np.linalg.eigvals(hessenberg[:-1])
        sizes = np.abs(values)
        # The decay of a mode that R all but wipes out is in digits that its eigenvalue does not have.
        is_blurred = (sizes < 1e-5) & (sizes * frequency * scale > 1) & (values.real < 10 * sizes**2 + 1e-15)
        if frequency * scale > 1e13 or is_blurred.any():
            return math.inf
        turns = 1j * np.geomspace(1 / scale, frequency, 200)
        rates = 1 / time + (turns if self._resolvent.chain.continuous_time else np.expm1(turns))
        residuals = np.abs(np.diag(hessenberg, -1) / (1 / (1 - scale * rates[:, None]) - values)).prod(axis=1)
        return self._length * float(residuals.max() * np.linalg.norm(self._basis[dimension], self._order))

    @np.errstate(all="ignore")
    def _project(self, dimension: int, time: float) -> Floats:
        if dimension == 0:
            return np.zeros(self._basis.shape[1])
        try:
            values, vectors = np.linalg.eig(self._hessenberg[:dimension, :dimension])
            weights = np.linalg.solve(vectors, np.eye(dimension)[0])
        except np.linalg.LinAlgError:
            raise Unsettled from None
        scale, values = self._resolvent.scale, values.astype(complex)
        rates = (1 - 1 / values) / scale
        if not self._resolvent.chain.continuous_time:  # NumPy's complex log1p loses the digits of a small number.
            rates = np.log1p(2 * rates.real + np.abs(rates) ** 2) / 2 + 1j * np.angle(1 + rates)
        # What one wait all but wipes out is gone. Rounding leaves the sign of such a value to chance.
        factors = np.where((np.abs(values) < 1e-11) | (values.real < 0), 0.0, np.exp(rates * time))
        return np.asarray(self._length * (vectors @ (weights * factors)).real @ self._basis[:dimension])
