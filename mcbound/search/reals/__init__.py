"""Witnesses for chains on the reals."""
