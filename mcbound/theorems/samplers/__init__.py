"""Theorems on samplers that need no list of states."""
