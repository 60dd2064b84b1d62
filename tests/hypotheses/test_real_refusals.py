import pytest
from references.real_chains import HALF, LINE, PLANE, report

from mcbound.errors import InputError, LimitError


@pytest.mark.parametrize(
    ("reals", "keys", "message"),
    [
        (LINE, {"target": "exp(-x^2) - 1e-30"}, "target is negative at x = "),
        (LINE, {"log_target": "log(x) - x"}, "target is undefined .* at x = -"),
        (LINE, {"target": "1/(1 + abs(x))"}, "not integrable"),
        ({"x": [0, 1]}, {"target": "1/x"}, "not integrable.*x goes to 0"),
        (PLANE, {"log_target": "-u^2"}, "not integrable.*v goes to"),
        (LINE, {"target": "0"}, "0 everywhere"),
        (LINE, {"target": "exp(-x^2)*(abs(x) > 1)", "proposal": {"uniform": 1}}, "reducible"),
        (LINE, {"proposal": {"independent": "abs(x) < 1"}}, "reducible"),
        (LINE, {"proposal": {"independent": "1"}}, "proposal is not integrable"),
        (LINE, {"proposal": {"normal": 1, "mean": "sqrt(x)"}}, "mean is undefined"),
        (LINE, {"observe": {"root": "sqrt(x)"}}, "observable root is undefined"),
        (LINE, {"start": {"weight": 1}}, "start is not integrable"),
        (HALF, {"target": "x*exp(-x)", "start": 0}, "0 or has no value at the start"),
        (LINE, {"lyapunov": "x"}, "not positive"),
    ],
)
def test_bad_input_is_refused_with_a_witness(reals, keys, message):
    with pytest.raises(InputError, match=message):
        report("proof,observe", reals, **keys)


def test_an_end_past_the_floats_is_refused():
    with pytest.raises(LimitError, match="write inf"):
        report("spectrum", {"x": [0, "10^400"]}, target="1")
