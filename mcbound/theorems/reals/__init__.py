"""Theorems about chains on the reals."""
