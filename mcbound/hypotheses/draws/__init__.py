"""The hypotheses of a step that is a list of draws."""
