"""Estimates for chains on the reals."""
