"""One file a theorem: its statement, its witness, and the check of that witness."""
