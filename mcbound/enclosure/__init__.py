"""The range of a formula over points, a box or an unbounded region. Every enclosure holds the true values.

Read enclose.py first, for intervals on bounded ranges. Far out, orders.py has the rules of order arithmetic, on the
scales of power_log.py and monomials.py. Where one enclosure is too wide, branch_and_bound.py cuts up the boxes of
infimum.py or the cells of cones.py. The other modules apply these.
"""
