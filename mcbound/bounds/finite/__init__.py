"""Enclosures of the gap and beta of a FiniteChain."""
