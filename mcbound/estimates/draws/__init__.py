"""Estimates for a step that is a list of draws."""
