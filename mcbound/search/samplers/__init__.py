"""The searches for witnesses on samplers whose states are not listed."""
