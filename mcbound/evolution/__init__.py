"""Stepping a law forward, with a bound on the error."""
