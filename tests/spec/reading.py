"""Reading a spec or a file that is held in memory, and seeing exactly what was read."""

import io
import pickle
from fractions import Fraction

import numpy as np

from mcbound.formula.exact import exact
from mcbound.spec.load import load_spec

WALK = "chain: {kind: birth-death, states: [0, 9], up: 0.2, down: 0.3}\n"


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


def load(text, **overrides):
    return load_spec("a.yaml", overrides, text=text)


def moves(*written):
    head = "chain:\n  kind: moves\n  integers: {s: {size: 3, range: [0, 2]}, i: [0, 3]}\n  moves:\n"
    return head + "".join(f"    - {move}\n" for move in written)


def apply(move, state):
    point = dict(zip(["s[0]", "s[1]", "s[2]", "i"], state, strict=True))
    return list((point | {name: exact(value, point) for name, value in move.to}).values())
