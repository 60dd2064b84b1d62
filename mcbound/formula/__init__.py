"""Formulas: parsed once, then evaluated on floats, exactly, on intervals and over unbounded ranges."""
