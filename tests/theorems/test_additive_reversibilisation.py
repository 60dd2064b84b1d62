"""The gap of a walk that is not reversible, from its `stationary`: against closed forms, and with wrong formulas."""

import math

import pytest
from references.lattices import box_gaps, chain_of, in_quadrant
from references.makers import LONG
from references.open_networks import open_network

import mcbound
from mcbound.errors import InputError
from mcbound.hypotheses.countable.global_balance import balanced_law, global_balance

QUADRANT = {"a": [0, "inf"], "b": [0, "inf"]}
PRODUCT = "(1/2)^a * (2/3)^b"


def tandem(stationary=PRODUCT, rates=(1, 2, 1.5), **more):
    steps = ({"a": "a + 1"}, {"a": "a - 1", "b": "b + 1"}, {"b": "b - 1"})
    moves = [{"to": to, "rate": rate} for to, rate in zip(steps, rates, strict=True)]
    chain = {"kind": "moves", "time": "continuous", "integers": QUADRANT, "moves": moves, **more}
    return {"chain": chain | ({"stationary": stationary} if stationary else {})}


def proved(spec):
    return mcbound.bound(spec, only="proof")


def test_the_tandem_queue():
    """The slower queue alone has (sqrt 1.5 - 1)^2, and a customer of (L + L*)/2 visits it 4/3 times."""
    report, gap = proved(tandem()), (math.sqrt(1.5) - 1) ** 2 * 3 / 4
    assert 0.97 * gap < report.gap.lower <= gap <= report.gap.upper < 1.03 * gap
    assert report.chain.reversible is False and report.chain.ergodic
    assert report.beta.bound == pytest.approx(math.exp(-report.gap.lower))
    assert "global balance" in (text := report.render(explain=True)) and "reversibilisation" in text


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_first_order_reactions(seed):
    spec, gap = open_network(seed, 2, math.inf)
    found = proved(spec).gap
    assert 0.99 * gap < found.lower <= gap <= found.upper < 1.01 * gap


@pytest.mark.parametrize(("seed", "nodes"), [(seed, 2) for seed in range(LONG)] + [(3, 3)])
def test_jackson_networks(seed, nodes):
    spec, at_most = open_network(seed, nodes, 1)
    found = proved(spec).gap
    assert 0.85 * found.upper < found.lower <= at_most


def test_several_servers_in_discrete_time():
    law = "1.5^a / (factorial(min(a, 3)) * 3^max(a - 3, 0)) * (3/8)^b"
    report = proved(tandem(law, (0.15, "0.1*min(a, 3)", 0.4), time="discrete", lazy=0.1))

    def rate(x, shift):
        served = 0.1 * x[:, 0].clip(max=3)
        rates = {(1, 0): 0.15, (-1, 0): served, (-1, 1): served, (1, -1): 0.4, (0, -1): 0.4, (0, 1): 0.15}
        return 0.9 / 2 * (rates[tuple(shift)] + 0 * served)

    shifts = [(1, 0), (-1, 0), (-1, 1), (1, -1), (0, -1), (0, 1)]
    suppressed, killed = box_gaps(rate, shifts, [(0, 70), (0, 30)], in_quadrant)
    assert 0.95 * suppressed < report.gap.lower <= killed and report.gap.upper < 1.05 * killed
    # Not the 1 - gap of a reversible chain: the least holding is 1 - 0.9 * 0.85.
    assert report.beta.bound == pytest.approx(math.sqrt(1 - 2 * 0.235 * report.gap.lower), abs=1e-8)


@pytest.mark.parametrize(
    ("wrong", "place"),
    [
        ("(1/2)^a * (3/4)^b", "a = 0"),
        (f"{PRODUCT} * (1 + (b == 0))", "b = 0"),
        (f"{PRODUCT} * (1 + (a > 10^7))", "a = 1000000[01]"),
        (f"{PRODUCT} * (1 + (a == 0) * (b > 10^6) / 10^15)", "a = 0, b = 100000[01]"),
        (f"{PRODUCT} * (1 + (a == 31415926) * (b == 27182818))", "a = 3141592"),
    ],
)
def test_a_wrong_law_is_refused(wrong, place):
    with pytest.raises(InputError, match=f"{place}.* is not stationary"):
        proved(tandem(wrong))


@pytest.mark.parametrize("doubtful", [f"{PRODUCT} * (1 + (a - b == 10^9))", f"{PRODUCT} * (1 + (a > 10^18))"])
def test_a_law_that_is_wrong_out_of_sight_proves_nothing(doubtful):
    try:
        report = proved(tandem(doubtful))
    except InputError as error:
        assert "is not stationary" in error.message
    else:
        assert report.gap.lower == 0 and report.gap.upper == math.inf and "global balance" in report.notes[0]


def test_weights_that_balance_need_a_finite_sum_and_a_finite_flow():
    for up, down, law in [("2 * 4^x", "4^x", "(1/2)^x"), ("1", "1", "1"), ("(x + 1)^2", "(x + 1)^2", "1/(x + 1)^2")]:
        moves = f'[{{to: {{x: x + 1}}, rate: "{up}"}}, {{to: {{x: x - 1}}, rate: "{down}"}}]'
        chain = chain_of(
            f'chain: {{kind: moves, time: continuous, integers: {{x: [0, inf]}}, moves: {moves}, stationary: "{law}"}}'
        )
        formula = chain.spec.chain.stationary.formula
        assert (balance := global_balance(chain.walk, formula)).holds
        assert not balanced_law(chain.walk, formula, balance, chain.largest_rate).holds


def test_the_note_says_what_would_allow_a_proof():
    report = mcbound.bound(tandem(None, (1, "2*a", "2*b")), only="proof,spectrum")
    assert any("given as `stationary`, would allow a proof" in note for note in report.notes)
