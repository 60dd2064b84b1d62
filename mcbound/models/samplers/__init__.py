"""The structure of samplers whose states are too many to list."""
