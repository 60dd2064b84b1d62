"""Theorems about Metropolis chains on R^m."""
