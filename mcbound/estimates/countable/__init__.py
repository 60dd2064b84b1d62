"""Estimates for a chain on an infinite lattice, as limits over growing truncations."""
