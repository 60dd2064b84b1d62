"""Estimates for samplers whose states are too many to list."""
