"""A peer's answer for a birth-death chain. Usage: PEER gap|mixing FILE, which lists the rates up and down."""

import json
import sys
from pathlib import Path

import numpy as np

peer, question, file = sys.argv[1:]
up, down = (np.array(rates, dtype=float) for rates in json.loads(Path(file).read_text()))
kernel = np.diag(up, 1) + np.diag(down, -1)
kernel += np.diag(1 - kernel.sum(axis=1))
top = np.eye(len(kernel))[-1]

if peer == "PyDTMC":
    from pydtmc import MarkovChain

    chain = MarkovChain(kernel)
    print(chain.spectral_gap if question == "gap" else chain.mixing_time(top, cutoff_type="traditional"))
elif question == "gap":
    from deeptime.markov.tools.analysis import eigenvalues

    print(1 - eigenvalues(kernel)[1].real)
else:
    # deeptime has no mixing time, so this steps the chain towards its stationary law.
    from deeptime.markov.tools.analysis import stationary_distribution
    from scipy.sparse import csr_array

    pi, step, law, steps = stationary_distribution(kernel), csr_array(kernel.T), top, 0
    while np.abs(law - pi).sum() / 2 >= 0.25 and steps < 10**6:
        law, steps = step @ law, steps + 1
    print(steps)
