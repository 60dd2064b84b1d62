"""The searches for witnesses on a step that is a list of draws."""
