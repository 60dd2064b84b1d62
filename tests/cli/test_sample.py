"""`mcbound sample`"""

import csv
from pathlib import Path


def test_sample_repeats_with_its_seed(mcbound):
    first, again, other = (mcbound(f"sample coin.yaml --steps 200 --seed {seed}").stdout for seed in (1, 1, 2))
    assert first == again != other
    assert {row[-1] for row in list(csv.reader(first.splitlines()))[1:]} == {"heads", "tails"}
    assert mcbound("sample missing.yaml").exit_code == 2


def test_a_chain_too_large_to_list_is_thinned_and_takes_the_seed_of_its_spec(mcbound):
    Path("bits.yaml").write_text("chain: {kind: gibbs, integers: {s: {size: 60, range: [0, 1]}}, target: 1}\nseed: 4")
    whole, thinned = (mcbound(f"sample bits.yaml --steps 25 {more}").stdout for more in ("--seed 4", "--thin 10"))
    header, *rows = whole.splitlines()
    assert thinned.splitlines() == [header, *rows[::10]] and len(rows) == 26
    assert rows[0] == ",".join("0" * 60) and "1" in rows[-1]
