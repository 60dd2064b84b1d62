"""Independence samplers on infinite ranges, whose every rate depends on the proposal's whole sum."""

import math

import pytest
from references import lines

import mcbound


def report(target, proposal, low=0, **more):
    chain = {"kind": "metropolis", "integers": {"x": [low, "inf"]}, "target": target}
    return mcbound.bound({"chain": chain | {"proposal": {"independent": proposal}, **more}})


@pytest.mark.parametrize(
    ("proposal", "more", "gap"),
    [
        ("0.999^x * (x != 2)", {}, 1.998 / (1000 - 0.999**2)),
        ("0.999^x", {"where": "x != 2"}, 1.998 / (1000 - 0.999**2)),
        ("0.99^x * (x % 3 < 2)", {}, 1.98 * (1 - 0.99**3) / 1.99),
        ("0.5^x + (x == 5000)", {}, 1 / 3),
    ],
)
def test_a_proposal_with_zeros_is_summed_over_the_whole_range(proposal, more, gap):
    found = report("x <= 1", proposal, **more)
    assert found.gap.lower <= gap <= found.gap.upper <= found.gap.lower * (1 + 1e-6)
    assert [row.bound for row in found.mixing] == [math.ceil(math.log(2 * e) / math.log1p(-gap)) for e in (0.25, 0.01)]


def test_a_sum_that_cannot_be_bounded_is_refused():
    with pytest.raises(mcbound.LimitError, match="could not be bounded"):
        report("x <= 1", "(x % 3 < 2)/(1 + x)^1.1")


@pytest.mark.parametrize(
    ("target", "proposal"),
    [("max(sqrt(x^2), 1)/2^abs(x)", "max(x, 1)/2^abs(x)"), ("max(sqrt(x^2), 1)/max(x, 1)/2^abs(x)", "1/2^abs(x)")],
)
def test_logarithms_that_agree_on_one_side_do_not_cancel(target, proposal):
    assert report(target, proposal, "-inf").gap.lower == 0


def test_a_proposal_that_is_lighter_only_far_out_gets_no_estimated_gap():
    found = report("0.25^x * (x != 2)", "0.3^x * exp(-x^2/1e4)")
    assert found.gap.truth is None
    assert any("may be slow near" in note for note in found.notes)


def test_a_proposal_on_a_plane_cut_by_where_is_summed():
    chain = {"kind": "metropolis", "integers": {"x": [0, "inf"], "y": [0, "inf"]}, "where": "x + y >= 1"}
    chain |= {"target": "(x <= 1)*(y <= 1)", "proposal": {"independent": "0.5^x * (1 + abs(y))*0.5^y"}}
    gap = mcbound.bound({"chain": chain}).gap
    assert gap.lower <= 3 * 0.5 / 7 <= gap.upper <= gap.lower * (1 + 1e-6)


def test_a_sum_that_is_known_roughly_gives_a_proof_and_no_estimate():
    found = report("2^-x", "1/(1 + x)^1.4")
    assert found.gap.lower <= 0.4880675 <= found.gap.upper
    assert found.gap.truth is found.acceptance is found.mixing[1].truth is None


def test_an_independence_sampler_whose_tails_are_of_one_order():
    gap = lines.report(lines.sampler("1/(1 + x^2)", low="-inf", proposal={"independent": "1/(4 + x^2)"})).gap
    lines.assert_tight(gap, math.tanh(2 * math.pi) / math.tanh(math.pi) / 2)
