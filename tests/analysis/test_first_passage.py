"""`reach`, absorption and reducible chains on finite spaces, against exact rationals and closed forms."""

import math
import os
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import nbinom, poisson

from mcbound.analysis import analyse
from mcbound.errors import InputError, LimitError
from mcbound.job import PARTS, Job
from mcbound.models.stopped_equations import StoppedEquations
from mcbound.spec.load import load_spec
from tests.references.absorbing import Reducible

CASES = 30 * int(os.environ.get("MCBOUND_LONG", "1"))


def report_of(text, only=("reach",), detail=False):
    return analyse(load_spec("spec.yaml", text=text), Job(frozenset(only), detail=detail))


def close(value, rel=1e-7):
    return pytest.approx(float(value), rel=rel, abs=0)


def assert_encloses(figure, exact):
    assert figure.lower <= exact <= figure.upper and figure.truth == close(exact)
    assert figure.lower == figure.upper or figure.upper - figure.lower <= 1e-6 * figure.lower


def line(size, up, down, rest, time="discrete"):
    return f"chain: {{kind: birth-death, states: [0, {size}], up: {up}, down: {down}, time: {time}}}\n{rest}"


def random_chain(rng, spread):
    """A spec's chain, and the same in rationals. Half of them have a closed class that is a cycle."""
    size, timed, lazy = rng.randint(3, 7), rng.random() < 0.4, rng.choice([0, 0, Fraction(1, 4)])
    weights = [
        [(rng.random() < 0.3) * rng.randint(1, 9) * 10 ** rng.randint(0, spread) for _ in range(size)]
        for _ in range(size)
    ]
    cycle = rng.choice([0, rng.randint(1, size - 1)])
    for x in range(size):
        weights[x] = [int(y == (x + 1) % cycle) for y in range(size)] if x < cycle else weights[x]
        weights[x][x] = 0 if timed else weights[x][x] + (not any(weights[x]))
    weights[-1][0] += 1
    rates = [[(1 - lazy) * Fraction(w, 1 if timed else sum(row)) for w in row] for row in weights]
    keys = "time: continuous" if timed else "normalize: true"
    return f"chain: {{kind: matrix, rows: {weights}, {keys}, lazy: {lazy}}}\n", Reducible(rates, timed)


def random_start(rng, size):
    row = rng.randrange(size)
    if rng.random() < 0.7:
        return f"start: {row}\n", [Fraction(x == row) for x in range(size)]
    weights = [(x + 1) * (x >= row) for x in range(size)]
    return f"start: {{weight: (x + 1)*(x >= {row})}}\n", [Fraction(w, sum(weights)) for w in weights]


def mean(law, values):
    return sum(mass * value for mass, value in zip(law, values, strict=True) if mass)


@pytest.mark.parametrize("seed", range(CASES))
def test_random_chains_get_the_exact_passage(seed):
    rng = random.Random(seed)
    spread = 0 if seed % 2 else 12
    text, chain = random_chain(rng, spread)
    (start, law), target = random_start(rng, chain.size), rng.sample(range(chain.size), rng.randint(1, 2))
    condition = " or ".join(f"x == {x}" for x in target)
    report = report_of(f"{text}{start}steps: [0, 1, 7, 300]\nreach: {{set: {condition}}}", detail=True)
    found, (times, chances) = report.reach["set"], chain.passage(target)
    assert_encloses(found.time, mean(law, times))
    assert_encloses(found.probability, mean(law, chances))
    if not spread:
        by = [np.array(law, float) @ chain.kernel(time, target)[:, target].sum(axis=1) for time in found.steps]
        assert found.by == pytest.approx(by, rel=1e-7, abs=1e-13)
        assert found.decay == close(chain.decay(law, target) if found.time.truth < math.inf else 0)
        if (limit := report.detail and report.detail.quasi_stationary.get("set")) is not None:
            change = np.delete(limit @ chain.generator + found.decay * limit, target)
            assert limit.sum() == close(1) and not limit[target].any() and np.abs(change).max() < 1e-6
    if absorption := report.absorption:
        times = chain.passage([x for states in chain.closed for x in states])[0]
        assert absorption.classes == [states[:5] for states in chain.closed]
        for state, time, row in zip(absorption.starts, absorption.time, absorption.probability, strict=True):
            origin = law if isinstance(state, dict) else [x == state for x in range(chain.size)]
            assert_encloses(time, mean(origin, times))
            for states, chance in zip(chain.closed, row, strict=True):
                assert_encloses(chance, mean(origin, chain.passage(states)[1]))
    assert bool(absorption) == (
        sum(map(len, chain.closed)) < chain.size and (len(chain.closed) > 1 or len(chain.closed[0]) == 1)
    )


@pytest.mark.parametrize("seed", range(CASES))
def test_random_chains_with_one_closed_class_converge_as_reported(seed):
    rng = random.Random(seed)
    text, chain = random_chain(rng, 0)
    while len(chain.closed) > 1 or len(chain.closed[0]) == chain.size:
        text, chain = random_chain(rng, 0)
    start, law = random_start(rng, chain.size) if seed % 3 else ("", None)
    report = report_of(f"{text}{start}steps: [0, 1, 4, 15]\nobserve: {{f: x^2}}", PARTS, detail=True)
    pi, starts = chain.stationary(), np.eye(chain.size) if law is None else np.array([law], float)

    def distance(time):
        return np.abs(starts @ chain.kernel(time) - pi).sum(axis=1).max() / 2

    assert [mass.probability for mass in report.stationary] == pytest.approx(pi)
    assert report.observe["f"].mean == pytest.approx(pi @ np.arange(chain.size) ** 2)
    assert report.chain.states == chain.size and report.chain.ergodic is False
    for row in report.distance:
        assert (row.lower or 0) - 1e-13 <= distance(row.steps) <= row.bound + 1e-13
        assert row.truth is None or row.truth == pytest.approx(distance(row.steps), abs=1e-12)
    for row in report.mixing:
        if row.truth == math.inf:
            assert distance(5000) >= row.epsilon - 1e-9 and row.bound is None
        else:
            assert distance(row.bound) < row.epsilon + 1e-13 and row.bound <= 1.001 * row.truth + 1
            assert not row.truth or distance(row.truth - (1e-6 * row.truth if chain.timed else 1)) > row.epsilon - 1e-13
    values = np.linalg.eigvals(chain.generator)
    moduli = np.sort(np.exp(values.real) if chain.timed else np.abs(1 + values))
    assert report.spectrum.slem is None or report.spectrum.slem == pytest.approx(moduli[-2], abs=0.01)


@pytest.mark.parametrize("size", [30, 100, 600])
def test_a_rare_overflow_keeps_its_digits(size):
    rest = f"start: 0\nsteps: [1, 1e9, 2^{size + 1}]\nreach: {{full: x == {size}}}"
    found, time = report_of(line(size, 1, 2, rest, "continuous")).reach["full"], 2 ** (size + 1) - 2 - size
    assert_encloses(found.time, time)
    assert found.decay == close(1 / time, 1e-6)
    assert found.by[1:] == [close(-math.expm1(-1e9 / time), 1e-5), close(1 - 1 / math.e, 1e-6)]


def test_an_unlikely_win_keeps_its_digits():
    rest = "start: 1\nsteps: [99, 1e9]\nreach: {rich: x == 100}"
    found = report_of(line(100, "(0 < x < 100)/11", "(0 < x < 100)*10/11", rest)).reach["rich"]
    assert_encloses(found.probability, Fraction(9, 10**100 - 1))
    assert found.by == [close(11.0**-99), close(9e-100)] and found.time.lower == math.inf


def test_stages_in_series_follow_the_poisson_and_negative_binomial_laws():
    rest = "start: 0\nsteps: [1, 60, 300]\nreach: {done: x == 60}"
    report = report_of(line(60, 0.5, 0, rest, "continuous"), detail=True)
    assert report.reach["done"].by == [close(poisson.sf(59, time / 2)) for time in (1, 60, 300)]
    assert report.reach["done"].decay == close(0.5) and report.detail.quasi_stationary["done"][59] == close(1)
    assert report_of(line(60, 0.3, 0, rest)).reach["done"].by == [
        close(nbinom.cdf(k - 60, 60, 0.3)) for k in (1, 60, 300)
    ]
    assert report_of(line(60, 1, 0, rest)).reach["done"].decay == 1


@pytest.mark.parametrize(("size", "up"), [(9, 0.5), (40, 0.1), (3000, 0.3)])
def test_the_decay_of_a_periodic_walk_with_any_drift(size, up):
    rest = f"start: 1\nsteps: [1]\nreach: {{out: x == 0 or x == {size}}}"
    report = report_of(line(size, up, f"1 - {up}", rest), detail=True)
    assert report.reach["out"].decay == close(1 - 2 * math.sqrt(up * (1 - up)) * math.cos(math.pi / size))
    law = (up / (1 - up)) ** (np.arange(size + 1) / 2) * np.sin(np.arange(size + 1) * math.pi / size)
    assert report.detail.quasi_stationary["out"] == pytest.approx(law / law.sum(), abs=1e-6)


def test_the_decay_of_a_strong_drift_that_is_not_on_a_line():
    moves = "[{to: {x: x + 1}, rate: 3}, {to: {x: x - 1}, rate: 7}, {to: {y: 1 - y}, rate: 1}]"
    chain = f"chain: {{kind: moves, time: continuous, integers: {{x: [0, 2000], y: [0, 1]}}, moves: {moves}}}"
    found = report_of(f"{chain}\nstart: [1, 0]\nsteps: [1]\nreach: {{out: x == 0 or x == 2000}}").reach["out"]
    assert found.decay == close(10 - 2 * math.sqrt(21) * math.cos(math.pi / 2000))


def test_iterative_solves_give_the_same_figures(monkeypatch):
    monkeypatch.setattr(StoppedEquations, "is_narrow", False)
    monkeypatch.setattr(StoppedEquations, "factorised", lambda *_: None)
    moves = [f"{{to: {{{a}: {a} {d} 1}}, prob: 1/6}}" for a in "xyz" for d in "+-"]
    chain = f"chain: {{kind: moves, integers: {{x: [0, 8], y: [0, 8], z: [0, 8]}}, moves: [{', '.join(moves)}]}}"
    found = report_of(f"{chain}\nstart: [3, 0, 0]\nreach: {{out: x == 0 or x == 8}}").reach["out"]
    assert_encloses(found.time, 45)
    assert found.decay == close((1 - math.cos(math.pi / 8)) / 3)


def test_a_chain_too_large_to_square_gets_the_chance_at_far_times():
    """The second coordinate does not bear on the first, so the line alone gives the answer."""
    moves = "[{to: {x: x + 1}, rate: 1}, {to: {x: x - 1}, rate: 4}, {to: {y: (y + 1) % 400}, rate: 1}]"
    rest = "steps: [1e9]\nreach: {full: x == 20}"
    chain = f"chain: {{kind: moves, time: continuous, integers: {{x: [0, 20], y: [0, 399]}}, moves: {moves}}}"
    wide = report_of(f"{chain}\nstart: [0, 0]\n{rest}")
    assert wide.reach["full"].by[0] == close(
        report_of(line(20, 1, 4, f"start: 0\n{rest}", "continuous")).reach["full"].by[0]
    )


def test_without_a_start_the_worst_is_taken_and_named():
    report = report_of(line(10, 0.5, 0.5, "reach: {mark: x == 3}"))
    assert_encloses(report.reach["mark"].time, 56)
    assert any("mark is from 10" in note for note in report.notes)


def test_a_sampler_kept_as_an_operator_is_listed():
    chain = "chain: {kind: metropolis, integers: {x: [1, 1001]}, target: 1, proposal: {independent: 1}, lazy: 1/2}"
    assert_encloses(report_of(f"{chain}\nstart: 1\nsteps: [1]\nreach: {{top: x > 990}}").reach["top"].time, 182)


def test_faint_distances_to_an_absorbing_state_keep_their_digits():
    report = report_of(line(3, 0.5, 0, "steps: [400]\nepsilon: [1e-30]"), ("distance", "proof"))
    assert report.distance[0].truth == close(nbinom.sf(397, 3, 0.5), 1e-4) and report.worst_start == 0
    assert nbinom.sf(report.mixing[0].truth - 3, 3, 0.5) < 1e-30 <= nbinom.sf(report.mixing[0].truth - 4, 3, 0.5)


def test_a_slow_extinction_gets_a_proved_mixing_time():
    report = report_of(line(100, "2*(x > 0)", 1, "start: 100\nepsilon: [0.01]", "continuous"), ("distance", "proof"))
    wait = 2**101 * math.log(100)  # The mean is 2^101 - 102, and the law is all but exponential.
    assert report.mixing[0].truth == close(wait, 1e-6) and wait <= report.mixing[0].bound <= 1.2 * wait


def test_symmetries_do_not_exchange_unlike_transient_states():
    report = report_of(line(300, "(x < 150)*0.9", "(x > 150)*0.5", "epsilon: [0.5]"), ("distance", "proof"))
    assert report.worst_start == 300 and report.mixing[0].bound == 300


def test_many_classes_and_starts_are_capped_round_the_start():
    moves = "[{to: {x: x + 1}, prob: (1 - dead)/2}, {to: {dead: 1}, prob: 1/2}]"
    report = report_of(
        f"chain: {{kind: moves, integers: {{x: [0, 299], dead: [0, 1]}}, moves: {moves}}}\nstart: [101, 0]"
    )
    found = report.absorption
    assert (
        found.classes == [[[x, 1]] for x in range(101, 151)] and len(found.starts) == 40 and found.starts[0] == [101, 0]
    )
    assert_encloses(found.probability[0][9], Fraction(1, 2**10))
    assert sum("Absorption" in note for note in report.notes) == 2


RATED = "chain: {kind: matrix, labels: [A, B+, C, D], rows: [[0,1,0,0], [0,0,1,0], [0,0,0,1], [0,0,0,1]]}\nstart: A\n"


@pytest.mark.parametrize(
    ("written", "time"),
    [("D", 3), ("B+", 1), ("D, C", 2), ('x == "B+"', 1), ("x == D or x == 'C'", 2), ("x >= C", 2), ("x == 0", 0)],
)
def test_states_may_be_named_by_their_labels(written, time):
    assert_encloses(report_of(f"{RATED}reach:\n  set: {written}").reach["set"].time, time)


@pytest.mark.parametrize(
    ("chain", "written", "message"),
    [
        (RATED, "E", "no state is labelled 'E'"),
        (RATED, 'x == "E"', "no state is labelled 'E'"),
        (RATED, "x > 9", "set is empty"),
        (line(5, 0.5, 0.5, "\n"), "3", "does not depend on the state.*x == 3"),
        (line(5, 0.5, 0.5, "\n"), "y > 3", "unknown name `y`"),
        (line(5, 0.5, 0.5, "\n"), "x - 3", "a number, not a condition"),
        (line(5, 0.5, 0.5, "\n"), "1/x > 2", "at x = 0"),
        (line(5, 0.5, 0.5, "\n"), "x == 5 or 0", "`or` joins conditions.*x == 1 or x == 2"),
        (line(5, 0.5, 0.5, "params: {N: 5}\n"), "x == 0 or N - 1", "`or` joins conditions"),
        (line(5, 0.5, 0.5, "\n"), "x != 1 and 2", "`and` joins conditions"),
        (RATED, "x == C or D", "`or` joins conditions"),
        (RATED, 'x == ("C" or "D")', "`or` joins conditions"),
        ("chain: {kind: metropolis, reals: {x: [0, 1]}, target: 1, proposal: {normal: 1}}\n\n", "x > 0.5", "discrete"),
    ],
)
def test_a_bad_set_is_refused_with_its_line(chain, written, message):
    with pytest.raises(InputError, match=message) as refusal:
        report_of(f"{chain}reach: {{set: {written}}}")
    assert refusal.value.location.line == 3


def test_a_param_may_switch_a_condition_but_an_observable_may_not_join_a_number():
    spec = line(5, 0.5, 0.5, "params: {strict: 0}\nstart: 0\n")
    assert_encloses(report_of(spec + "reach: {set: x == 5 or x == 1 and strict}").reach["set"].time, 30)
    with pytest.raises(InputError, match="`or` joins conditions"):
        report_of(spec + "observe: {ends: x == 0 or 5}")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("reach: {set: x == 0 or x == 3}", "set holds the state labelled 5"),
        ('reach: {set: x == "1" or x == 3}', "set holds the state labelled 5"),
        ("observe: {far: x == 5}", "it is 3 at the state labelled 5"),
        ('observe: {far: x == "5"}', None),
        ("reach: {set: x == 2}", None),
    ],
)
def test_a_row_that_may_be_taken_for_a_label_gets_a_note(entry, said):
    report = report_of(f"chain: {{kind: graph, edges: [[0, 1], [1, 2], [2, 5], [5, 0], [0, 2]]}}\n{entry}")
    assert [said in note for note in report.notes if "counts rows" in note] == [True] * bool(said)


def test_a_start_whose_mass_underflows_still_counts_where_the_figure_is_huge():
    slow = line(1, 1, "exp(-700)", "start: {weight: exp(-750*x)}\nreach: {set: x == 0}", "continuous")
    assert report_of(slow).reach["set"].time.truth == close(math.exp(-50))
    huge = line(700, 0.1, 0.4, "start: {weight: exp(-x)}\nsteps: [0]\nobserve: {f: exp(x), g: x == 0}")
    found = report_of(huge, ("observe",)).observe
    assert found["f"].transient == [None] and found["g"].transient == [close(1 - math.exp(-1))]


def test_a_dead_end_absorbs():
    report = report_of("chain: {kind: graph, directed: true, edges: [[a, b], [b, a], [b, c]]}")
    assert_encloses(report.absorption.time[0], 4)
    assert "State 'c' has no weight out" in report.notes[0]


def test_a_chain_in_pieces_is_refused_unless_reach_is_asked():
    pieces = "chain: {kind: graph, edges: [[a, b], [c, d]]}\nstart: a\n"
    with pytest.raises(InputError, match="reducible"):
        report_of(pieces)
    report = report_of(pieces + "reach: {near: b, far: d}", PARTS)
    assert [found.probability.upper for found in report.reach.values()] == [1, 0]
    assert report.gap.truth is None and not report.mixing and not report.stationary and report.absorption is None


def test_a_rate_past_the_floats_is_refused_at_a_transient_state_too():
    with pytest.raises(LimitError, match="a rate passes 1e280"):
        report_of(line(3, "1e400*(x > 0)", "1e400*(x < 3)", "start: 1", "continuous"))
