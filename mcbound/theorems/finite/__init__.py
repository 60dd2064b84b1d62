"""Theorems about finite chains."""
