"""The structure of a step that is a list of draws."""
