"""Chains on an infinite lattice, as formulas."""
