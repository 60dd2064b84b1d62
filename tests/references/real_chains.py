"""Specs on reals, and references that share no code with the package."""

import math
import os

import numpy as np

from mcbound.analysis import analyse
from mcbound.job import PARTS, Job
from mcbound.spec.load import spec_from_object

LONG = int(os.environ.get("MCBOUND_LONG", 1))
LINE, HALF = {"x": ["-inf", "inf"]}, {"x": [0, "inf"]}
PLANE = {"u": ["-inf", "inf"], "v": ["-inf", "inf"]}
EVERYTHING = ",".join(PARTS)
CHAIN_KEYS = ("target", "log_target", "proposal", "where", "lazy", "time", "kind", "scan")


def spec(reals=LINE, **keys):
    chain = {"kind": "metropolis", "reals": reals} | {k: keys.pop(k) for k in CHAIN_KEYS if k in keys}
    if "target" not in chain:
        chain.setdefault("log_target", "-x^2/2")
    if chain["kind"] == "metropolis":
        chain.setdefault("proposal", {"normal": 1})
    return spec_from_object({"chain": chain, **keys}, {})


def report(only=EVERYTHING, reals=LINE, **keys):
    return analyse(spec(reals, **keys), Job(frozenset(only.split(","))))


def normal_density(x, mean=0.0, sd=1.0):
    return np.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))


def normal_distance(mean, sd):
    """Total variation between N(mean, sd^2) and N(0, 1)."""
    x = np.linspace(-12, 12, 200_001)
    return np.abs(normal_density(x, mean, sd) - normal_density(x)).sum() * (x[1] - x[0]) / 2


def refined_gap(density, sd, low, high, cells=300):
    """Of a normal walk: two midpoint grids, extrapolated."""

    def gap(count):
        width = (high - low) / count
        x = low + width * (np.arange(count) + 0.5)
        h = density(x)
        flow = normal_density(x[:, None], x, sd) * np.minimum(h[:, None], h) * width
        return np.linalg.eigvalsh((np.diag(flow.sum(axis=1)) - flow) / np.sqrt(np.outer(h, h)))[1]

    return (4 * gap(2 * cells) - gap(cells)) / 3


T = np.array([-1.3, -0.7, -0.2, 0.1, 0.4, 0.8, 1.1, 1.5, 1.9, 2.4])
Y = np.array([0, 1, 0, 0, 1, 1, 0, 1, 1, 1])
DATA = {"t": T.tolist(), "y": Y.tolist()}

TARGETS = {
    "sum(y[k]*t[k]*x - log(1 + exp(t[k]*x)) for k in range(10)) - x^2/8": lambda x: (
        sum(y * t * x - np.logaddexp(0, t * x) for t, y in zip(T, Y, strict=True)) - x**2 / 8
    ),
    "-sum((v - x)^2/3 for v in t) - abs(x)": lambda x: -sum((v - x) ** 2 / 3 for v in T) - abs(x),
    "-x^2/2 + sin(3*x) + (x > 0.3)": lambda x: -(x**2) / 2 + np.sin(3 * x) + (x > 0.3),
}
