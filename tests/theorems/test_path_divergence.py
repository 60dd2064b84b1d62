"""Only the constants that are infinite are said to be."""

import pytest
from references.lines import checked, queue, queues, sampler

from mcbound.results import Bound, Fact
from mcbound.theorems.countable.path_divergence import verify


@pytest.mark.parametrize(
    ("chain", "paths", "infinite"),
    [
        (queue(0.1, 0.4), "linear", {"K", "kappa"}),
        (queue(3, "x", time="continuous"), "linear", {"kappa"}),
        (queue(5, "x^2", time="continuous"), "linear", set()),
        (sampler("(1 + x)^-3"), "linear", {"eta", "K", "kappa"}),
        (queues((1, "i^2"), (1, "j")), "coordinate", {"kappa"}),
        ({"kind": "star", "weight": "2^(-i - 1)"}, "hub", {"kappa"}),
        ({"kind": "star", "weight": "4^-i", "back": "2^-i"}, "hub", {"eta", "K", "kappa", "tuned"}),
    ],
)
def test_divergence(chain, paths, infinite):
    model, doubtful = checked(chain), Bound("gap", "", "", (Fact("a hypothesis", None, "open"),), 0.0, 0.0)
    assert {name for name in ("eta", "K", "kappa", "tuned") if verify(*model, paths, name, doubtful).proved} == infinite


@pytest.mark.parametrize("chain", [sampler("2^-x", where="x < 10"), sampler("2^-x * (x < 10)")])
def test_nothing_diverges_on_a_range_that_is_trimmed_to_a_finite_one(chain):
    assert not any(verify(*checked(chain), "linear", name).proved for name in ("eta", "K", "kappa"))
