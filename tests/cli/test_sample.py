"""`mcbound sample`"""

import csv


def test_sample_repeats_with_its_seed(mcbound):
    first, again, other = (mcbound(f"sample coin.yaml --steps 200 --seed {seed}").stdout for seed in (1, 1, 2))
    assert first == again != other
    assert {row[-1] for row in list(csv.reader(first.splitlines()))[1:]} == {"heads", "tails"}
    assert mcbound("sample missing.yaml").exit_code == 2
