"""Spectra, distances and means in floats. They never see a bound."""
