"""Reports on posteriors that use linear algebra and the normal law, against references in NumPy."""

import itertools

import numpy as np
import pytest
from scipy import special

import mcbound

X = np.random.default_rng(0).normal(size=(12, 5)).round(2)
Y = (X[:, 0] + np.random.default_rng(1).normal(size=12)).round(2)


def test_variable_selection_is_exact():
    gram = "[[sum(r[i]*r[j] for r in X)*s[i]*s[j] + (i == j)*(1 - s[i]) for j in range(5)] for i in range(5)]"
    right = "[s[i] * dot([r[i] for r in X], y) for i in range(5)]"
    chain = {
        "kind": "gibbs",
        "integers": {"s": {"size": 5, "range": [0, 1]}},
        "log_target": f"dot({right}, solve({gram}, {right}))/2 - logdet({gram})/2",
    }
    report = mcbound.bound({"params": {"X": X.tolist(), "y": Y.tolist()}, "chain": chain, "observe": {"f": "s[1]"}})
    states = np.array(list(itertools.product([False, True], repeat=5)))
    designs = [X[:, s] for s in states]
    logs = [Y @ z @ np.linalg.solve(z.T @ z, z.T @ Y) - np.linalg.slogdet(z.T @ z)[1] for z in designs]
    truth = special.softmax(np.array(logs) / 2) @ states[:, 1]
    assert report.observe["f"].mean == pytest.approx(truth, rel=1e-9)
    assert report.observe["f"].lower <= truth <= report.observe["f"].upper


def test_langevin_on_a_probit_posterior_is_proved():
    chain = {
        "kind": "metropolis",
        "reals": {"b": [-4, 4]},
        "log_target": "log(Phi(b)) + log(1 - Phi(b/2)) - b^2/2",
        "proposal": {"langevin": 0.3},
    }
    gap = mcbound.bound({"chain": chain, "start": 0}).gap

    def log_target(b):
        return special.log_ndtr(b) + special.log_ndtr(-b / 2) - b * b / 2

    b = np.arange(-4, 4, 0.01) + 0.005
    means = b + 0.3 * (log_target(b + 1e-5) - log_target(b - 1e-5)) / 2e-5
    weights = np.exp(log_target(b))
    proposed = weights[:, None] * np.exp(-((b - means[:, None]) ** 2) / 1.2) * 0.01 / np.sqrt(1.2 * np.pi)
    flows = np.minimum(proposed, proposed.T)
    truth = np.linalg.eigvalsh((np.diag(flows.sum(axis=1)) - flows) / np.sqrt(np.outer(weights, weights)))[1]
    assert 0.8 * truth < gap.lower <= truth <= gap.upper
