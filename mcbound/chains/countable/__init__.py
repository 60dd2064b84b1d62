"""Chains on infinite lattices: what their formulas say about the whole space, and their truncations."""
