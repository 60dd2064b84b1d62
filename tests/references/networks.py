"""Small networks written briefly, and the parts of mcbound's proofs about them."""

from dataclasses import replace

import numpy as np

from mcbound.hypotheses.countable.facts import unsettled_facts
from mcbound.hypotheses.countable.irreducibility import irreducible
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.projection import project
from mcbound.spec.load import spec_from_object


def network(*moves, integers=None, time="continuous", chain=(), **keys):
    """A spec from moves such as "a - 1; b + 1 @ 2" and "a = 0 @ 1". "k: ..." runs over k from 1 without end."""
    written = []
    for move in moves:
        targets, rate = move.removeprefix("k: ").split(" @ ")
        to = dict(t.split(" = ") if " = " in t else (t.split()[0], t) for t in targets.split("; "))
        written.append({"to": to, "rate": rate} | ({"for": {"k": [1, "inf"]}} if move.startswith("k: ") else {}))
    names = {name: [0, "inf"] for move in written for name in move["to"]} | (integers or {})
    return {"chain": {"kind": "moves", "time": time, "integers": names, "moves": written, **dict(chain)}, **keys}


TANDEM = ("a + 1 @ 1", "a - 1; b + 1 @ 2", "b - 1 @ 1.5")
"""pi(a, b) = (1/2)^a (2/3)^b / 6."""


class Parts:
    """A spec's chain, its generator and its facts. Formulas are read as its observables."""

    def __init__(self, spec, *formulas):
        self.chain = CountableChain(spec_from_object(spec | {"observe": {f"h{k}": f for k, f in enumerate(formulas)}}))
        self.generator, self.facts = (
            self.chain.generator,
            replace(unsettled_facts(self.chain), irreducible=irreducible(self.chain)),
        )
        self.formulas = list(self.chain.spec.observe.values())

    def box(self, *sizes):
        return project(self.generator, np.indices(sizes).reshape(len(sizes), -1).T, Job())
