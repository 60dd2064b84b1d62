"""Count how many seeded random Jackson and first-order reaction networks get their means proved to 1e-4.

Their laws have closed forms. Exits with 1 if any answer is wrong.
"""

import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import mcbound

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from references.closed_forms import first_order, jackson

LOADS = ["0.3", "0.5", "0.7", "0.8", "0.9", "1.01", "1.1"]


def outcome(spec, means):
    try:
        report = mcbound.bound(spec, only="proof,observe")
    except mcbound.InputError:
        return "unstable, and refused" if means is None else "WRONG"
    found = [report.observe[name] for name in means or ()]
    if means is None or any(row.lower is None for row in found):
        return "WRONG" if any(row.bound for row in report.mixing) else "not proved"
    if not all(Fraction(row.lower) <= mean <= row.upper for row, mean in zip(found, means.values(), strict=True)):
        return "WRONG"
    return "means within 1e-4" if all(row.upper - row.lower <= 1e-4 * row.lower for row in found) else "wider means"


if __name__ == "__main__":
    counts = Counter()
    for seed in range(42):
        load, size = LOADS[seed % 7], 1 + seed % 3
        counts[outcome(*(jackson(seed, size, load, "continuous") if seed % 2 else first_order(seed, size, load)))] += 1
    print(dict(counts))
    sys.exit("WRONG" in counts)
