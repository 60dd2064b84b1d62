"""Estimates are held against proofs and never changed to suit them; and what the report says of both."""

from dataclasses import replace

import pytest
from pytest import approx
from references.real_chains import HALF, report

from mcbound.errors import InternalError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.real_spectrum import SpectrumEstimator
from mcbound.estimates.reals.refinement import GAP
from mcbound.search.reals import real_gap
from mcbound.theorems.decay import Decay

BOX = {"x": [-1, 1]}
GAP_IN_BOX = 0.389068


def test_a_false_proof_of_the_gap_is_an_internal_error(monkeypatch):
    def too_low(*arguments, honest=real_gap.cell_bounds):
        bounds, decay, cells = honest(*arguments)
        return [replace(bound, lower=0.0, upper=0.998 * GAP_IN_BOX) for bound in bounds], decay, cells

    monkeypatch.setattr(real_gap, "cell_bounds", too_low)
    with pytest.raises(InternalError, match=r"the gap is computed as 0\.3890"):
        report("spectrum,proof", BOX)


def test_a_wrong_estimate_is_made_again_on_the_cells_of_the_proof(monkeypatch):
    monkeypatch.setattr(SpectrumEstimator, "spectrum", lambda *_: {GAP: Estimate(0.5, 1e-4)})
    assert report("spectrum,proof", BOX).gap.truth == approx(GAP_IN_BOX, rel=1e-4)


def test_a_false_bound_on_a_distance_is_an_internal_error(monkeypatch):
    honest = Decay.shrink
    monkeypatch.setattr(Decay, "shrink", lambda *arguments: 0.995 * honest(*arguments))
    with pytest.raises(InternalError, match="the distance at time 3 is computed"):
        report(
            "proof,distance", HALF, target="exp(-x)", proposal={"independent": "exp(-x/2)"}, steps=[3], epsilon=[0.3]
        )


@pytest.mark.parametrize("proposal", [{"normal": 1}, {"independent": "1"}])
def test_every_epsilon_is_argued_with_the_figure_in_the_table(proposal):
    found = report("proof,distance", BOX, proposal=proposal, epsilon=[0.3, 0.01, 1e-4])
    argued = {
        dict(one.numbers)["epsilon"]: one.upper for one in found.proofs if one.quantity == "mixing" and one.proved
    }
    assert argued == {row.epsilon: row.bound for row in found.mixing}


def test_the_range_that_a_note_suggests_gets_a_proof():
    target = "exp(-x^2/2) + exp(-150 - (x - 40)^2/2)"
    (note,) = (note for note in report("proof", target=target).notes if "confined to" in note)
    ends = note.partition("[")[2].partition("]")[0].split(",")
    assert report("proof", {"x": ends}, target=target).gap.lower > 0.19
