"""A lemma: the total variation between N(u, I - A) and N(0, I), where 0 <= A <= I has the eigenvalues s.

Moving the mean alone costs erf(|u| / sqrt 8), exactly. Changing the covariance alone costs at most
1 - prod sqrt(1 - s), and so at most the sum of s, since that product times the narrow density lies under the wide.

Or use Hellinger's affinity H, with TV <= sqrt(1 - H^2). Here
-2 log H = sum log(1 + s^2 / 4(1 - s)) / 2 + u'(I - A/2)^-1 u / 4 <= sum s^2 / 8(1 - max s) + |u|^2 / (4 - 2 max s).
"""

from mcbound.formula.exact import ball, interval
from mcbound.numerics.interval import Interval


def shift_distance(shift: float) -> float:
    """Return at least the distance between two standard normal laws whose means are at most this far apart."""
    return min(1.0, float(interval((ball(shift) / ball(8).sqrt()).erf()).hi)) if shift < 100 else 1.0


def normal_distance(shift: float, total: float, root: float) -> float:
    """Return at least the distance, from bounds on |u|, on the sum of s, and on the root of the sum of s^2."""
    if not (root < 1 and shift < 100):
        return 1.0
    moved, greatest = Interval(shift_distance(shift)), Interval(root)
    spread = greatest**2 / ((1.0 - greatest) * 8.0)
    both = spread + Interval(shift) ** 2 / (4.0 - greatest * 2.0)
    bounds = [moved + _hellinger(spread), _hellinger(both)]
    if total < 1:
        bounds.append(moved + 1.0 - (1.0 - Interval(total)).sqrt())
    return min(1.0, *(float(bound.hi) for bound in bounds))


def _hellinger(exponent: Interval) -> Interval:
    return (-(-exponent).expm1()).clip(0.0, 1.0).sqrt()
