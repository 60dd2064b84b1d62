"""Reports built by hand, so that the formats are tested apart from the mathematics."""

import math

import numpy as np

from mcbound import results as r

AWKWARD = "[bold]=a|b_c[/] <i>&amp; $x^2$ 50% #1 \\input{x} *y* `z` ~é\x1b[31m"


def queue():
    """Rosenthal's example 5.1."""
    x = np.arange(60)
    facts = (r.Fact("the chain is reversible", True, "it has birth-death structure"),)
    return r.Report(
        spec="queue.yaml",
        name="Geometric birth-death chain",
        params={"b": 0.3, "c": 0.2},
        chain=r.ChainSummary("birth-death", "countable", "discrete", math.inf, True, 1, 0.5, True),
        gap=r.Gap(0.01010205, 0.01010211, "pivots", 0.0101020514, "estimated", 3e-8),
        beta=r.Beta(0.9898, 0.98989795, 0.98989794),
        spectrum=r.Eigenvalues(0.98989794, 98.9898),
        paths="linear",
        bounds={
            "eta": r.PathBound(10.00000001, 0.0012499999, "proved", (3, 4)),
            "K": r.PathBound(math.inf, 0.0, "proved"),
            "kappa": r.PathBound(math.inf, 0.0, "estimated"),
            "tuned": None,
        },
        truncations=[
            r.TruncationRow(10, 11, {"x": (0, 10)}, 0.0299464, 8.01347, 49.3041, 49.3041),
            r.TruncationRow(100, 101, {"x": (0, 100)}, 0.0103390, 10.0, 940.0, 940.0),
        ],
        start=0,
        paths_status="proved",
        distance=[r.Distance(10, 0.698321, 0.2034781, 0.203478), r.Distance(100, 0.62397, 0.015476, 0.015475)],
        mixing=[r.Mixing(0.25, 832, 8, 8), r.Mixing(0.01, 3405, 123, 123)],
        observe={"queue": r.Observable(2.0, 6.0, 99.0)},
        proofs=[
            r.Bound("gap", "pivots", "Positive pivots give gap >= t.", facts, 0.01010205, 0.01010211, (("N", 64),)),
            r.Bound("K", "paths", "gap >= 1/K.", (r.Fact("the tail is bounded", None, "no enclosure"),)),
        ],
        detail=r.Detail(
            ("x",),
            x[:, None].astype(float),
            None,
            np.log(1 / 3) + x * np.log(2 / 3),
            edges=(x[:-1], x[1:]),
            congestion=10 * (1 - (2 / 3) ** x[1:]),
        ),
    )


def double_well():
    """Numbers at the ends of the floats."""
    steps = 3561023501650000000000000000000000000001
    return r.Report(
        spec="well.yaml",
        name="Double well",
        params={},
        chain=r.ChainSummary("metropolis", "finite", "discrete", 41, True, 1, 0.0, True),
        gap=r.Gap(1.9464830e-40, 1.9464831e-40, "pivots", 1.94648302725e-40, "exact"),
        beta=r.Beta(0.999, 1.0, 1.0, margin=1.94648e-40, margin_lower=1.94648e-40),
        spectrum=r.Eigenvalues(1.0, 5.13747e39, [1.0, complex(0.5, -0.25), math.nan]),
        bounds={"eta": r.PathBound(2.56873e139, 1.894412e-280, "proved", ([-1] * 12, [1] * 12))},
        start="worst",
        worst_start=20,
        paths_status="proved",
        distance=[r.Distance(10**40, 1.0, 0.10094567, np.float64(math.nan))],
        mixing=[r.Mixing(0.25, 10**400 + 1, steps, steps - 1)],
        bottleneck=r.Cut([-15, -14, -16, -13], 20, 0.5, 1e-40, (5e-81, 2e-40)),
    )


def awkward():
    """Markup wherever a user's text can go."""
    report = queue()
    report.name = report.start = AWKWARD
    report.notes = [AWKWARD, "- not a list", "1. nor this"]
    report.observe = {AWKWARD: r.Observable(-2.0, 6.0, 99.0), "[a, b]": r.Observable(1.0)}
    report.bounds["eta"].bottleneck = ("=1+1", "@b")
    return report


def ruin():
    """A chain with no one stationary law."""
    near = lambda x: r.Enclosed(x * (1 - 1e-9), x * (1 + 1e-9), x)  # noqa: E731
    never = r.Enclosed(math.inf, math.inf, math.inf)
    starts = list(range(1, 10))
    return r.Report(
        spec="ruin.yaml",
        name="Ruin",
        params={},
        chain=r.ChainSummary("birth-death", "finite", "discrete", 11),
        start=3,
        reach={"over": r.Reach(near(21), near(1), [3], [0.125], 0.0489), "rich": r.Reach(never, near(0.3))},
        absorption=r.Absorption(
            [[0], [10]],
            starts,
            [near(x * (10 - x)) for x in starts],
            [[near(1 - x / 10), near(x / 10)] for x in starts],
        ),
    )


def tandem():
    """A stable network that is not reversible."""
    return r.Report(
        spec="tandem.yaml",
        name="Tandem",
        params={},
        chain=r.ChainSummary("moves", "countable", "continuous", math.inf, False, ergodic=True),
        gap=r.Gap(truth=0.05, truth_status="estimated"),
        start=[0, 0],
        mixing=[r.Mixing(0.25, None, 2.92, 2.9167, 1e-4, 2.91)],
        stationary=[r.Mass([0, k], (2 / 3) ** k / 6, 1e-9) for k in range(50)],
        observe={"debt": r.Observable(-3.0, 8.0, 30.0, {}, -3.1, -2.9, [1.0, 2.0], [-0.9, -1.2])},
        proofs=[
            r.Bound("mean of debt", "residual", "A theorem.", (r.Fact("V drifts", True, "checked"),), -3.1, -2.9),
            r.Bound("stability", "drift", "Another.", (r.Fact("V drifts", True, "checked"),)),
        ],
    )
