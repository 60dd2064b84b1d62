"""What a spec describes: an immutable chain, and the structure that it offers."""
