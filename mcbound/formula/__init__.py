"""Formulas: read by parser.py and bind.py into the trees of expr.py, and evaluated exactly or in floats.

The other modules rewrite a formula into forms whose enclosures are tighter. Each rewriting says where its result
is right: either wherever the original is defined, or wherever the result is.
"""
