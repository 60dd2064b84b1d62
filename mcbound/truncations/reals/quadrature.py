"""What happens in one step from a point, by quadrature in floats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.pointwise import log_at, mean_at
from mcbound.models.reals.proposals import Steps
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal, log_proposal

_BLOCK = 500_000


@dataclass(frozen=True, eq=False)
class Proposals:
    """One row a point, one column a proposal from it."""

    points: Floats
    chances: Floats
    log_ratios: Floats
    """Of Hastings."""
    rises: Floats
    """Of the log target."""

    @property
    def moves(self) -> Floats:
        """The chance that each proposal is made and accepted."""
        return np.asarray(self.chances * np.exp(np.minimum(self.log_ratios, 0.0)))


@np.errstate(all="ignore")
def proposals(chain: PartitionedChain, points: Floats, edges: list[Floats], pieces: int | None = None) -> Proposals:
    """Return the proposals from each point. `edges` resolve the target, and `pieces` each coordinate of a step."""
    moves, x = chain.moves, points[:, None]
    if isinstance(moves, PartitionedProposal):
        y, chances = (part[None] for part in independent_draws(moves, edges))
        forward = log_proposal(moves, x, y)
    else:
        assert isinstance(moves, Steps)
        mean, marks = mean_at(moves, points), moves.pieces(pieces or usual_pieces(chain))[0]
        z, chances = np.empty((len(points), 1, 0)), np.ones((len(points), 1))
        for k, axis in enumerate(edges):
            cuts = np.clip((axis - mean[:, k, None]) / moves.scales.mid[k], marks[0], marks[-1])
            cuts = np.sort(np.hstack([cuts, np.tile(marks, (len(points), 1))]))
            middles = cuts[:, 1:] / 2 + cuts[:, :-1] / 2
            weights = np.exp(moves.log_shape(middles)) * np.diff(cuts)
            z = np.dstack([z.repeat(middles.shape[1], axis=1), np.tile(middles, z.shape[1])])
            chances = (chances[:, :, None] * (weights / weights.sum(axis=1)[:, None])[:, None]).reshape(z.shape[:2])
        y, forward = mean[:, None] + moves.scales.mid * z, moves.log_shape(z).sum(axis=2) + moves.log_peak.mid
    rises = log_at(chain.target, y) - log_at(chain.target, x)
    hastings = 0.0 if isinstance(moves, Steps) and not moves.means else log_proposal(moves, y, x) - forward
    return Proposals(y, chances, np.nan_to_num(rises + hastings, nan=-math.inf), rises)


def independent_draws(moves: PartitionedProposal, edges: list[Floats]) -> tuple[Floats, Floats]:
    """Return points and their chances under the proposal, on all its mass. `edges` resolve the target."""
    boxes = Boxes.grid(list(map(np.union1d, edges, moves.edges)))
    logs = log_at(moves.density, boxes.centres) + np.log(boxes.widths).sum(axis=1)
    return boxes.centres, np.exp(logs - np.logaddexp.reduce(logs))


def in_blocks(
    chain: PartitionedChain, points: Floats, edges: list[Floats], pieces: int | None = None
) -> Iterator[Proposals]:
    """Yield the proposals from the points, a few points at a time, to bound the memory."""
    each = math.prod(len(axis) + (pieces or usual_pieces(chain)) for axis in edges)
    step = max(1, _BLOCK // each)
    return (proposals(chain, points[first : first + step], edges, pieces) for first in range(0, len(points), step))


@np.errstate(all="ignore")
def leaving(chain: PartitionedChain, points: Floats, edges: list[Floats], pieces: int | None = None) -> Floats:
    """Return the chance that a proposal from each point is accepted; NaN where the target is 0."""
    found = np.concatenate([block.moves.sum(axis=1) for block in in_blocks(chain, points, edges, pieces)])
    return np.where(log_at(chain.target, points) > -math.inf, np.minimum(found, 1.0), np.nan)


@np.errstate(all="ignore")
def likely_drift(chain: PartitionedChain, points: Floats, power: float, pieces: int | None = None) -> Floats:
    """Return the integral of f_x(y) (1 - V(y)/V(x)) at each point x, for V = h^-power."""
    found = [np.empty(0)]
    for block in in_blocks(chain, points, [np.empty(0)] * len(chain.space), pieces):
        gains = block.moves * -np.expm1(-power * np.maximum(block.rises, -100.0))
        found.append(np.nan_to_num(gains.sum(axis=1), nan=math.inf))
    return np.concatenate(found)


def usual_pieces(chain: PartitionedChain) -> int:
    """Return the number of pieces into which each coordinate of a step is cut, unless a caller says."""
    if len(chain.space) > 1:
        return 48 if chain.target.size < 1000 else 20
    return 4000 if chain.target.size < 100 else 600
