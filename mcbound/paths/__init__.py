"""Path systems: each gives the load on every edge."""
