"""Reading a file that is held in memory, and seeing exactly what was read."""

import io
import pickle
from fractions import Fraction

import numpy as np

from mcbound.spec.load import load_spec


def read(data, name="P.csv", **settings):
    return load_spec(name, settings, files={name: data.encode() if isinstance(data, str) else data})


def saved(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def entries(spec):
    """The exact weights, dense."""
    chain = pickle.loads(pickle.dumps(spec.chain))
    weights = chain.weights.tocoo()
    assert chain.weights.has_canonical_format
    assert np.all(weights.data > 0)
    dense = [[0] * weights.shape[0] for _ in range(weights.shape[0])]
    for k, (row, column, value) in enumerate(zip(weights.row, weights.col, weights.data, strict=True)):
        dense[row][column] = chain.exact(k) if chain.exact else Fraction(value)
        assert float(dense[row][column]) == value
    return dense
