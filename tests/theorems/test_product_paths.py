"""No windows understate eta on a product of queues, where each axis alone has 1/(down - up)."""

import pytest
from references.lines import BAD_WINDOWS, checked, is_true, queues

from mcbound.theorems.countable.product_paths import Witness, verify

PRODUCT = checked(queues((1, 9), (1, 3)))


@pytest.mark.parametrize(("paths", "eta"), [("coordinate", 0.5), ("coordinate-symmetric", 1.0)])
def test_any_windows_bound_eta(paths, eta):
    assert verify(*PRODUCT, paths, Witness(((0, 30), (0, 30)))).upper == pytest.approx(eta, rel=1e-3)
    assert all(is_true(verify(*PRODUCT, paths, Witness((w, w))), eta) for w in ((0, 1), (0, 2), (4, 9)))
    wrong = [(), ((0, 30),), *(((0, 30), window) for window in BAD_WINDOWS)]
    assert not any(verify(*PRODUCT, paths, Witness(windows)).proved for windows in wrong)
    assert not verify(*PRODUCT, "geodesic", Witness(((0, 30), (0, 30)))).proved
