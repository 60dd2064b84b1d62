"""YAML and data files -> a validated Spec whose parts know their line."""
