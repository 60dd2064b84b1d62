"""Chains on real coordinates, as densities."""
