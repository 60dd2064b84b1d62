"""Theorems on a step that is a list of draws."""
