"""Hypotheses checked on the whole of an infinite lattice."""
