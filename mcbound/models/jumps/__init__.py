"""Moves whose index has an infinite range, and so whose jumps may have any length."""
