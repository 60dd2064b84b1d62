"""No lengths, however wrong, give a false bound on the gap."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import networkx as nx
import numpy as np
import pytest
from references.path_walks import LINE, SYSTEMS, Case, constants, estimates, uniform
from references.wrong_witnesses import ABSURD

from mcbound.job import Job
from mcbound.paths.choose import path_system
from mcbound.paths.congestion import Congestion
from mcbound.spec.model import Paths
from mcbound.theorems.canonical_paths import Witness, implied_gap, verify


def test_an_unverified_law_proves_nothing_and_a_rough_one_costs_its_error():
    exact = estimates(LINE)["K"]
    unverified = constants(replace(LINE, pi_error=math.inf))
    assert (unverified.bounds["K"].status, unverified.bounds["K"].constant) == ("estimated", exact)
    assert not any(proof.proved for proof in unverified.proofs)
    assert constants(replace(LINE, pi_error=0.01)).bounds["K"].constant >= exact * math.exp(0.03)


def test_implied_gaps_round_down():
    assert implied_gap("K", 0.5) == 2
    assert Fraction(implied_gap("kappa", 10.0)) < Fraction(1, 10) < Fraction(0.1)
    assert implied_gap("eta", 2.0, 4.0) == 1 / 128
    assert implied_gap("eta", 2.0, math.inf) == implied_gap("K", math.inf) == implied_gap("eta", 1e200) == 0


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("name", SYSTEMS)
def test_any_lengths_are_refused_or_give_a_true_bound(name, seed):
    with mpmath.workdps(60):
        case = Case(name, seed, spread=2)
        congestion, gap, logs = Congestion(case.system), case.gap(), case.rng.normal(size=len(case.edges))
        for lengths in (logs, 300 * logs, logs + 1e9, 1e-12 * logs):
            proof = verify(case.chain, congestion, Witness("tuned", lengths))
            terms = case.terms(dict(zip(case.edges, map(mpmath.exp, lengths), strict=True)))
            assert proof.gap.proved and proof.gap.lower <= gap and max(terms.values()) <= proof.constant.upper
    assert verify(case.chain, congestion, Witness("tuned", logs)).gap.lower > 0
    for lengths in (logs[1:], logs[:0], logs[:, None], *(np.append(value, logs[1:]) for value in (*ABSURD, 1e14))):
        proof = verify(case.chain, congestion, Witness("tuned", lengths))
        assert proof is None or not proof.gap.proved or proof.gap.lower <= gap
    assert (
        verify(case.chain, congestion, Witness("lengths")) is verify(case.chain, congestion, Witness("system")) is None
    )


def test_the_paths_of_another_chain_are_refused():
    with pytest.raises(ValueError, match="another chain"):
        verify(uniform(nx.path_graph(3)), Congestion(path_system(LINE, Paths(), Job())), Witness("K"))
