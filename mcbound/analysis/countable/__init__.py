"""Spec -> Report, for a chain on an infinite lattice."""
