"""Theorems about chains on an infinite lattice."""
