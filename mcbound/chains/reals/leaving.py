"""What happens in one step from a point, by quadrature in floats."""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.chains.reals.boxes import Boxes
from mcbound.chains.reals.kernel import Independent, RealChain
from mcbound.chains.reals.steps import Steps
from mcbound.numerics.arrays import Floats

_BLOCK = 500_000


@dataclass(frozen=True, eq=False)
class Proposals:
    """One row a point, one column a proposal from it."""

    chances: Floats
    log_ratios: Floats
    """Of Hastings."""
    rises: Floats
    """Of the log target."""

    @property
    def accepted(self) -> Floats:
        return np.asarray((self.chances * np.exp(np.minimum(self.log_ratios, 0.0))).sum(axis=1))


@np.errstate(all="ignore")
def proposals(chain: RealChain, points: Floats, edges: list[Floats]) -> Proposals:
    """`edges` resolve the target; the proposal is resolved here."""
    moves, x = chain.moves, points[:, None]
    if isinstance(moves, Independent):
        boxes = Boxes.grid(edges)
        y = boxes.centres[None]
        forward = moves.log_density(x, y)
        chances = np.exp(forward) * boxes.widths.prod(axis=1)
    else:
        assert isinstance(moves, Steps)
        mean, marks = moves.mean(points), moves.pieces(_pieces(chain))[0]
        z, chances = np.empty((len(points), 1, 0)), np.ones((len(points), 1))
        for k, axis in enumerate(edges):
            cuts = np.clip((axis - mean[:, k, None]) / moves.scales.mid[k], marks[0], marks[-1])
            cuts = np.sort(np.hstack([cuts, np.tile(marks, (len(points), 1))]))
            middles = cuts[:, 1:] / 2 + cuts[:, :-1] / 2
            weights = np.exp(moves.log_shape(middles)) * np.diff(cuts)
            z = np.dstack([z.repeat(middles.shape[1], axis=1), np.tile(middles, z.shape[1])])
            chances = (chances[:, :, None] * (weights / weights.sum(axis=1)[:, None])[:, None]).reshape(z.shape[:2])
        y, forward = mean[:, None] + moves.scales.mid * z, moves.log_shape(z).sum(axis=2) + moves.log_peak.mid
    rises = chain.target.at(y) - chain.target.at(x)
    hastings = 0.0 if isinstance(moves, Steps) and not moves.means else moves.log_density(y, x) - forward
    return Proposals(chances, np.nan_to_num(rises + hastings, nan=-math.inf), rises)


@np.errstate(all="ignore")
def leaving(chain: RealChain, points: Floats, edges: list[Floats]) -> Floats:
    """The chance that a proposal from each point is accepted; NaN where the target is 0."""
    each = math.prod(len(axis) + _pieces(chain) for axis in edges)
    blocks = np.array_split(points, math.ceil(len(points) / max(1, _BLOCK // each)))
    found = np.concatenate([proposals(chain, block, edges).accepted for block in blocks])
    return np.where(chain.target.at(points) > -math.inf, np.minimum(found, 1.0), np.nan)


def _pieces(chain: RealChain) -> int:
    """Of each coordinate of a proposal."""
    if len(chain.space) > 1:
        return 48 if chain.target.size < 1000 else 20
    return 4000 if chain.target.size < 100 else 600
