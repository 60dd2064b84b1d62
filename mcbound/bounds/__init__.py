"""One module a theorem. Each checks its hypotheses and returns Bounds."""
