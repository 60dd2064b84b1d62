"""The report on a sampler whose states are too many to list."""
