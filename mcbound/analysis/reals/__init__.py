"""Spec -> Report, for a chain with real coordinates."""
