"""Theorems about chains on infinite lattices."""
