"""Every proved interval of a random infinite chain holds its exact gap."""

import os
import random

from references.known_gaps import FAMILIES

from mcbound.analysis import analyse
from mcbound.job import Job
from mcbound.spec.load import spec_from_object

LONG = int(os.environ.get("MCBOUND_LONG", 1))
FIRST = int(os.environ.get("MCBOUND_SEED", 0))


def test_proved_intervals_hold_the_gap(capsys):
    seeds, proved, tight, wrong, loose = range(FIRST, FIRST + 100 * LONG), 0, 0, [], []
    for seed in seeds:
        family = FAMILIES[seed % len(FAMILIES)]
        chain, gap = family(random.Random(seed))
        found = analyse(spec_from_object({"chain": chain}), Job(only=frozenset(["proof"]))).gap
        proved += found.lower > 0
        tight += (close := found.upper <= 1.01 * found.lower)
        if not (found.lower <= gap * (1 + 1e-12) and gap * (1 - 1e-12) <= found.upper):
            wrong.append((seed, chain, float(gap), found))
        if not close and family.__name__ != "hidden_bottleneck":
            loose.append((seed, chain, found))
    with capsys.disabled():
        print(f"\n{len(seeds)} infinite chains: {proved} proved, {tight} within 1%, {len(wrong)} wrong")
    assert not wrong
    assert not loose
