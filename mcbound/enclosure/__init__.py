"""The range of a formula over points, a box or an unbounded region, with outward rounding."""
