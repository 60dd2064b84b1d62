"""Intervals, log-space sums, eigensolvers and their certificates. Knows no Markov chains."""
