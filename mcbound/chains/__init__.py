"""Specs -> transition kernels; truncations and refinements -> FiniteChain."""
