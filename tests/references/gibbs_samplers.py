"""Gibbs samplers written out as dense kernels."""

from dataclasses import dataclass, replace

import numpy as np
from references.makers import Exact
from scipy.special import logsumexp

from mcbound.models.finite_chain import States


@dataclass
class Dense:
    kernel: np.ndarray
    cost: int = 1000
    error: float = 1e-13

    def push(self, law):
        return self.kernel.T @ law

    def pull(self, function):
        return self.kernel @ function


def gibbs(log_target, scan, continuous):
    """The sampler with its edges, and as an operator."""
    points = np.argwhere(log_target > -np.inf)
    weights, updates = log_target[log_target > -np.inf], []
    for k in range(log_target.ndim):
        others = np.delete(points, k, axis=1)
        logs = np.where((others[:, None] == others).all(axis=2), weights, -np.inf)
        updates.append(np.exp(logs - logsumexp(logs, axis=1, keepdims=True)))
    kernel = np.linalg.multi_dot([np.eye(len(points)), *updates]) if scan.systematic else np.mean(updates, axis=0)
    kernel = float(scan.lazy) * np.eye(len(points)) + float(1 - scan.lazy) * kernel
    listed = Exact(kernel - np.diag(kernel.diagonal()), continuous, not scan.systematic).chain
    listed = replace(listed, states=States(tuple("ijk"[: log_target.ndim]), points))
    return listed, replace(listed, edges=None, operator=Dense(kernel), scan=scan)
