"""A truth is never moved onto a bound. One that a proof excludes stops the report."""

from dataclasses import replace

import pytest

import mcbound
from mcbound.analysis import finite_analysis as finite
from mcbound.errors import InternalError
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.true_distance import TrueDistance

FINITE = {"chain": {"kind": "birth-death", "states": [0, 9], "up": 0.2, "down": 0.3}, "start": 0}
INFINITE = {"chain": {"kind": "birth-death", "up": 0.2, "down": 0.3}, "start": 0}


def skew(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: change(original(*args)))


def test_a_gap_within_its_error_of_the_proof_is_left_as_computed(monkeypatch):
    skew(monkeypatch, finite, "spectrum", lambda found: replace(found, gap=found.gap * (1 + 5e-7)))
    gap = mcbound.bound(FINITE, only=["spectrum", "proof", "paths"]).gap
    assert gap.truth > gap.upper


def test_a_finite_gap_that_the_proof_excludes_is_an_internal_error(monkeypatch):
    skew(monkeypatch, finite, "spectrum", lambda found: replace(found, gap=found.gap * 1.0005))
    with pytest.raises(InternalError, match="the gap is computed as"):
        mcbound.bound(FINITE)


def test_an_estimate_that_disagrees_on_the_proofs_region_too_is_an_internal_error(monkeypatch):
    skew(monkeypatch, Enlargements, "gap", lambda gap: gap * 1.05)
    with pytest.raises(InternalError, match="the gap is computed as"):
        mcbound.bound(INFINITE)


@pytest.mark.parametrize("spec", [FINITE, INFINITE])
def test_a_distance_above_its_bound_is_an_internal_error(monkeypatch, spec):
    skew(monkeypatch, TrueDistance, "at", lambda distance: distance * 1.0005)
    with pytest.raises(InternalError, match="the distance at time"):
        mcbound.bound(spec)
