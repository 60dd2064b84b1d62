"""Witnesses for chains on an infinite lattice."""
