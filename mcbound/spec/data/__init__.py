"""Matrices, edge lists and data columns, from the files that people have."""
