"""Proved convergence bounds for Markov chains."""
