"""GTH elimination in dense blocks of plain floats, by the multifrontal method, for graphs that fill in heavily.

Neighbours in the elimination tree share one dense matrix, their front. What they leave among the later states is added
to their parent's front. That changes the order of the steps, but not the factors.

Error. A step costs each neighbour's rates at most five roundings, within the six that `gth` allows: the pivot's exact
sum, the division, the product, the sum, and the addition to the parent's front. Outside a panel, the terms of t steps
are held exactly until its end, and then cost t + 1 roundings, in whichever order BLAS adds them. A zero adds exactly.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.sparse import Sparse

LEAST = 1e-290
"""No rate, and no product, may be smaller: underflow would spoil its relative error."""
_PANEL = 48
_STRIP = 256


def factors(rates: Sparse, indptr: Ints, later: Ints) -> tuple[Floats, Floats, Floats] | None:
    """The rates into each state and the chances out of it, as it is eliminated, and its pivot. None on underflow.

    The rates lie between LEAST and 1. The neighbours of state k at its turn are later[indptr[k] : indptr[k + 1]],
    in rising order. None too if a state before the last has no way out.
    """
    if not np.diff(indptr)[:-1].all():
        return None
    size, columns = len(indptr) - 1, csr_array(rates.T)
    into, out, pivots = np.zeros(len(later)), np.zeros(len(later)), np.zeros(size)
    place, left = np.zeros(size, dtype=np.intp), dict[int, list[tuple[Ints, Floats]]]()
    for members in _groups(indptr, later):
        rest = later[indptr[members[-1]] : indptr[members[-1] + 1]]
        count, width = len(members), len(members) + len(rest)
        place[members], place[rest] = np.arange(count), np.arange(count, width)
        front = np.zeros((width, width))
        for i, k in enumerate(members):
            _copy_later(rates, k, place, front[i])
            _copy_later(columns, k, place, front[:, i])
        for states, block in (part for k in members for part in left.pop(k, ())):
            _add(front, place[states], block)
        for first in range(0, count, _PANEL):
            steps = min(_PANEL, count - first)
            rows, entering = front[first : first + steps, first:].copy(), front[first:, first : first + steps].T.copy()
            for i, k in enumerate(members[first : first + steps]):
                span = slice(indptr[k], indptr[k + 1])
                near = place[later[span]] - first
                if not len(near):
                    break
                pivots[k] = math.fsum(rows[i, near].tolist())
                if not pivots[k] > 0:
                    return None
                rows[i, i + 1 :] /= pivots[k]
                into[span], out[span] = entering[i, near], rows[i, near]
                if not _least(into[span]) * _least(out[span]) > LEAST:
                    return None
                # The square where the rows and the columns meet is held twice, and both copies round alike.
                rows[i + 1 :, i + 1 :] += entering[i, i + 1 : steps, None] * rows[i, i + 1 :]
                entering[i + 1 :, i + 1 :] += rows[i, i + 1 : steps, None] * entering[i, i + 1 :]
            beyond = front[first + steps :, first + steps :]
            for row in range(0, len(beyond), _STRIP):
                beyond[row : row + _STRIP] += entering[:, steps + row : steps + row + _STRIP].T @ rows[:, steps:]
        if len(rest):
            left.setdefault(int(rest[0]), []).append((rest, front[count:, count:].copy()))
    return into, out, pivots


def _copy_later(matrix: Sparse, k: int, place: Ints, line: Floats) -> None:
    span = slice(matrix.indptr[k], matrix.indptr[k + 1])
    is_later = matrix.indices[span] > k
    line[place[matrix.indices[span][is_later]]] = matrix.data[span][is_later]


def _least(values: Floats) -> float:
    return float(values.min(where=values > 0, initial=1.0))


def _add(front: Floats, places: Ints, block: Floats) -> None:
    for row in range(0, len(places), _PANEL):
        flat = places[row : row + _PANEL, None] * len(front) + places
        np.add.at(front.reshape(-1), flat.reshape(-1), block[row : row + _PANEL].reshape(-1))


def _groups(indptr: Ints, later: Ints) -> list[list[int]]:
    """The states that share each front, children first. A state joins its parent's if it would nearly fill it."""
    counts, parents = np.diff(indptr).tolist(), later[indptr[:-2]].tolist()
    groups, widths, group_of = [[len(parents)]], [1], [0] * len(counts)
    for k in reversed(range(len(parents))):
        group = group_of[parents[k]]
        if counts[k] < 0.85 * widths[group] - 24:
            group = len(groups)
            groups.append([])
            widths.append(counts[k])
        groups[group].append(k)
        widths[group] += 1
        group_of[k] = group
    return [members[::-1] for members in reversed(groups)]
