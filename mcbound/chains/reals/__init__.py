"""Chains on one or two real coordinates: where their mass lies, their kernel, and grids that refine it."""
