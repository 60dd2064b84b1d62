"""The burn-in by way of a box, against the law stepped on a fine grid."""

import numpy as np
import pytest
from references.real_chains import normal_density, spec

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.real_chain import confined, real_chain
from mcbound.theorems.decay import Decay
from mcbound.theorems.reals import confined_burn_in, point_burn_in
from mcbound.theorems.reals.one_step import Cut
from mcbound.truncations.reals.mass_partition import partition_mass
from mcbound.truncations.reals.partitioned_chain import partitioned_chain

TARGET = "exp(-x^2/2) + exp(-(x - 9)^2/2)/1000"


def curve(chain, inner, at=0.0):
    witness = point_burn_in.Witness(Cut(256, 64), partition_mass(inner.target).cover(200))
    witness = confined_burn_in.Witness(chain.partition.cover(200), 40, witness)
    # A normal law confined to an interval about its mode has a gap above 0.19.
    return confined_burn_in.verify(chain, chain.partition.valid, span(at, at), inner, Decay(0.19), witness)


def span(lo, hi):
    return Boxes(np.array([[lo]]), np.array([[hi]]))


@pytest.mark.parametrize("reach", [1.0, 4.0])
def test_a_mode_outside_the_box_is_counted(reach):
    chain = partitioned_chain(spec(target=TARGET))
    bound, x = curve(chain, confined(chain, span(-reach, reach))), np.arange(-140, 300) / 20
    h = normal_density(x) + normal_density(x, 9) / 1000
    moves = normal_density(x[:, None] - x) / 20 * np.minimum(h / h[:, None], 1)
    moves += np.diag(1 - moves.sum(axis=1))
    law = 1.0 * (x == 0)
    for k in range(1, 80):
        law = law @ moves
        assert np.abs(law - h / h.sum()).sum() / 2 <= bound.distance(k)
    assert bound.argument.proved and (bound.distance(80) < 0.2) == (reach == 4)


def test_another_chain_or_a_start_outside_proves_nothing():
    chain, other = partitioned_chain(spec(target=TARGET)), real_chain(spec(target=TARGET, proposal={"normal": 2}))
    assert not curve(chain, confined(other, span(-4.0, 4.0))).argument.proved
    assert not curve(chain, confined(chain, span(-4.0, 4.0)), 5.0).argument.proved


def test_cells_of_unknown_mass_outside_the_box_prove_nothing():
    # Intervals cannot bound this target on a wide cell, and it has a second mode near 9.
    chain = partitioned_chain(spec(target="exp(-x^2/2) + exp(-(x - 9)^2/2)/(50 + 60*sin(x)*cos(x)*exp(-x^2/999))"))
    inner, radius = confined(chain, span(-4.0, 4.0)), chain.partition.radius
    cover = Cover(Boxes.grid([np.array([-radius, -4, -0.1, 0.1, 4, radius])]), radius)
    witness = point_burn_in.Witness(Cut(256, 64), partition_mass(inner.target).cover(200))
    witness = confined_burn_in.Witness(cover, 40, witness)
    bound = confined_burn_in.verify(chain, chain.partition.valid, span(0.0, 0.0), inner, Decay(0.19), witness)
    assert chain.partition.valid.holds and not bound.argument.proved
