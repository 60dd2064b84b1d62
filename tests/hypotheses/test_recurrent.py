"""Whether an infinite chain has a stationary law."""

import pytest
from references.lines import queue, report

from mcbound.errors import InputError


@pytest.mark.parametrize(("odd", "verdict"), [(0.45, "null recurrent"), (0.5, "transient")])
def test_rates_that_repeat_are_judged_over_a_period(odd, verdict):
    with pytest.raises(InputError, match=verdict):
        report(queue(f"[0.2, {odd}][x % 2]", 0.3))
