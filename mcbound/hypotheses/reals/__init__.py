"""Hypotheses about chains on the reals."""
