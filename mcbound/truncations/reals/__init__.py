"""Grids on a real space."""
