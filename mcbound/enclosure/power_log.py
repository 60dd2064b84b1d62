"""Orders r^p (log r)^q."""

FAR = 3.0
