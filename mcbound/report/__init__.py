"""Report -> table, JSON, CSV, Markdown, LaTeX and plots."""
