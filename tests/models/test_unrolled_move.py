import math

import numpy as np
import pytest
from scipy import special, stats

from mcbound.errors import InputError, LimitError
from mcbound.hypotheses.countable.valid import valid
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.kinds.moves_kernel import moves_transitions
from mcbound.models.lattice import states_among
from mcbound.models.tabulate import tabulate
from mcbound.spec.load import load_spec, spec_from_object
from mcbound.truncations.attractors import attractors

POISSON = "exp(-0.8) * 0.8^k / factorial(k)"
K = np.arange(3000)


@pytest.fixture
def read(tmp_path):
    def spec(*moves, n="[0, inf]", time="discrete", more=""):
        lines = ["chain:", "  kind: moves", f"  time: {time}", f"  integers: {{n: {n}}}", "  moves:"]
        (path := tmp_path / "chain.yaml").write_text("\n".join([*lines, *(f"    - {m}" for m in moves), more]))
        return load_spec(str(path))

    return spec


def jump(to, rate, k="[0, inf]"):
    return f'{{for: {{k: {k}}}, to: {{n: "{to}"}}, prob: "{rate}"}}'


# Each move as it is written, and as NumPy has it.
MOVES = [
    ("n + k", "0.3 * 0.7^k", lambda n: (n + K, 0.3 * 0.7**K)),
    ("max(n - 1, 0) + k", POISSON, lambda n: (max(n - 1, 0) + K, stats.poisson.pmf(K, 0.8))),
    ("max(n + 1 - k, 0)", POISSON, lambda n: (np.maximum(n + 1 - K, 0), stats.poisson.pmf(K, 0.8))),
    ("n - k", "0.3 * 0.7^k", lambda n: (n - K, 0.3 * 0.7**K)),
    ("k", "binomial(k + 1.5, k) * 0.6^k * 0.4^2.5", lambda n: (K, stats.nbinom.pmf(K, 2.5, 0.4))),
    ("min(n + k, 25)", "0.1 * 0.9^k", lambda n: (np.minimum(n + K, 25), 0.1 * 0.9**K)),
    ("n + 2*k", "(0.5^k + n * 0.8^k) / (2 + 5*n)", lambda n: (n + 2 * K, (0.5**K + n * 0.8**K) / (2 + 5 * n))),
    ("n + k", "(n + k) * 0.5^k / (2*n + 2)", lambda n: (n + K, (n + K) * 0.5**K / (2 * n + 2))),
    ("n + k", "(n + k - 3)^2 * 0.5^k / 9000", lambda n: (n + K, (n + K - 3) ** 2 * 0.5**K / 9000)),
    ("n + k", "(0.5 if n < 5 else 0.7)^k / 4", lambda n: (n + K, (0.5 if n < 5 else 0.7) ** K / 4)),
    ("k", "0.5^(k - n) if k > n else 0", lambda n: (K, 0.5 ** np.abs(K - n) * (n < K))),
    ("n - k", "binomial(n, k) * 0.3^k * 0.7^(n - k)", lambda n: (n - K, stats.binom.pmf(K, n, 0.3))),
    ("k", "binomial(n, k) * 0.3^k * 0.7^(n - k)", lambda n: (K, stats.binom.pmf(K, n, 0.3))),
    ("n - k", "1 / (n + 1)", lambda n: (n - K, 0 * K + 1 / (n + 1))),
    ("n + k", "1 / (n + k + 1) / 2 if k <= n else 0", lambda n: (n + K, (n >= K) / (n + K + 1) / 2)),
]


@pytest.mark.parametrize(("to", "rate", "written_out"), MOVES)
@pytest.mark.parametrize(("top", "listed"), [(30, range(31)), (math.inf, [2, 3, 4, 7, 8, 11, 20])])
def test_the_table_is_the_series_written_out(read, to, rate, written_out, top, listed):
    chain = read(jump(to, rate), n=f"[0, {top}]").chain
    found = moves_transitions(states_among(chain.space, np.array(listed)[:, None]), chain.moves, False, Job())
    for row, n in enumerate(listed):
        there, rates = written_out(n)
        rates = rates * ((there >= 0) & (there <= top) & (there != n))
        expected = [rates[there == m].sum() for m in listed]
        assert found.edges.rates.toarray()[row] == pytest.approx(expected, rel=1e-11, abs=0)
        out = rates[~np.isin(there, listed)].sum()
        assert math.exp(found.log_exits.values[row]) == pytest.approx(out, rel=found.log_exits.error + 1e-13, abs=0)
        assert out * (1 - 1e-13) <= found.exits[row] <= out * (1 + 1e-9)
        assert abs(found.holding[row] - (1 - rates.sum())) <= found.holding_error + 1e-14
    assert max(found.log_exits.error, found.holding_error) < 1e-9


def test_a_heavy_tail_leaves_by_hurwitzs_zeta(read):
    found = tabulate(read(jump("n + k", "k^-1.2", "[1, inf]"), time="continuous"), [(0, 50)], Job())
    assert np.exp(found.log_exits.values) == pytest.approx(special.zeta(1.2, 51 - np.arange(51)), rel=1e-12)


@pytest.mark.parametrize(
    "law", [f"k / 0.8 * {POISSON}", "6 / (pi * k)^2", "-0.6^k / (k * log(0.4))", "k^-0.5 - (k + 1)^-0.5"]
)
def test_a_law_that_sums_to_1_never_holds(read, law):
    spec = read(jump("n + k", law, "[1, inf]"))
    found = tabulate(spec, [(0, 40)], Job())
    assert not found.holding.any() and not found.may_hold
    assert valid(CountableChain(spec)).holds


def test_a_faint_holding_keeps_its_digits(read):
    found = tabulate(read(jump("n - k", "0.5^k", "[1, inf]"), n="[0, 300]"), None, Job())
    assert found.holding == pytest.approx(0.5 ** np.arange(301), rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("moves", "time", "verdict"),
    [
        ([jump("max(n - 1, 0) + k", POISSON)], "discrete", True),
        ([jump("max(n + 1 - k, 0)", POISSON)], "discrete", True),
        ([jump("n - k", "0.5^k", "[1, inf]"), "{to: {n: 1}, prob: n == 0}"], "discrete", True),
        ([jump("n + k", "n * k^-1.5", "[1, inf]")], "continuous", True),
        ([jump("n - k", "1/n", "[1, inf]")], "continuous", True),
        ([jump("n - k", "1/n", "[1, inf]")], "discrete", True),
        ([jump("k", "binomial(n, k) * 0.3^k * 0.7^(n - k)")], "discrete", True),
        ([jump("n + k", "(n > 1000) / k", "[1, inf]")], "continuous", None),
        ([jump("n - k", "1 / (k + 1) / 20")], "discrete", None),
        ([jump("n - k", "0.5^k * 0.500000001")], "discrete", None),
    ],
)
def test_validity_on_the_whole_space(read, moves, time, verdict):
    assert valid(CountableChain(read(*moves, time=time))).verdict is verdict


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (jump("n + k", "0.5^k * (0.5 if n < 5000 else 0.51)"), "at n = 5000 the probabilities of moving sum to 1.02"),
        (jump("n + k", "0.5^k * (5000 - k) / 20000"), "k = 5001, .* must be finite and not negative"),
    ],
)
def test_a_fault_far_out_is_refused(read, move, message):
    with pytest.raises(InputError, match=message):
        valid(CountableChain(read(move)))


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (jump("min(n + k, 9)", "1 / (k + 1) / 100"), "infinite sum over k at n = 0"),
        (jump("min(n + k, 9)", "0.5^k * (50 - k) / 200"), "k = 51, .* not negative"),
        (jump("min(n + k, 9)", "0.5^k * (50 + n - k) / 200"), "not negative"),
        (jump("min(n + k, 99)", "1 / (n + k + 2)^2"), "not a sum of products"),
        (jump("(n + k) % 10", "0.5^k / 2"), "neither settles"),
        (jump("min(n + k, 9)", "0.5^k"), "sum to 2"),
        (jump("min(n + k, 9)", "0.5^k / 2 * (1 + 1e-30)"), "just over 1"),
        (jump("min(n + k, 9)", "4/3 / (k * (k + 2))", "[1, inf]"), "within rounding"),
        (jump("n + k/2", "0.5^k / 2"), "k = 1, .* not a whole number"),
        (jump("n + k", "0.5^k", "[1, n]"), "cannot depend on n"),
        (jump("n + k", "0.5^k", "[inf, inf]"), "whole number"),
        (jump("n + k + j", "0.5^(k + j)", "[1, inf], j: [1, inf]"), "only one loop"),
    ],
)
def test_what_cannot_be_tabulated_names_its_line(read, move, message):
    with pytest.raises(InputError, match=message) as refusal:
        tabulate(read(move, n="[0, 99]"), None, Job())
    assert refusal.value.location.line == 6


def test_a_table_too_dense_is_past_a_limit(read):
    with pytest.raises(LimitError, match="moves to try"):
        tabulate(read(jump("n + k", "0.5^k / 2")), [(0, 100_000)], Job())


def test_a_truncation_reaches_as_far_as_rare_long_jumps(read):
    moves = jump("n + k", "exp(-100) * 100^k / factorial(k) / 100"), "{to: {n: n - 1}, rate: n}"
    chain = read(*moves, time="continuous").chain
    assert stats.poisson.ppf(0.9, 100) <= attractors(chain.space, None, chain.moves).max() < 120


def test_an_infinite_loop_beside_a_finite_one_is_the_limit_of_long_loops():
    def table(low, high):
        moves = [
            {"for": {"j": [0, 1], "k": [low, high]}, "to": {"s[j]": "s[j] + k"}, "rate": "(1 + j) * 0.3^abs(k - 1)"},
            {"for": {"k": [low, 0]}, "to": {"s[0]": "max(s[0] + k, -2)", "s[1]": "s[1] - 1"}, "rate": "2^k"},
        ]
        space = {"integers": {"s": {"size": 2, "range": [-2, "inf"]}}, "where": "s[0] - s[1] <= 4"}
        spec = spec_from_object({"chain": {"kind": "moves", "time": "continuous", **space, "moves": moves}})
        return tabulate(spec, [(-2, 6), (-2, 5)], Job())

    endless, long = table("-inf", "inf"), table(-60, 60)
    assert endless.edges.rates.toarray() == pytest.approx(long.edges.rates.toarray(), rel=1e-12)
    assert endless.log_exits.values == pytest.approx(long.log_exits.values, rel=1e-12)


def test_a_proposal_cannot_have_an_infinite_loop():
    proposal = {"moves": [{"for": {"k": [1, "inf"]}, "to": {"n": "n + k"}, "prob": "0.5^k"}]}
    chain = {"kind": "metropolis", "integers": {"n": [0, 9]}, "target": "1", "proposal": proposal}
    with pytest.raises(InputError, match="loops must be finite"):
        spec_from_object({"chain": chain})
