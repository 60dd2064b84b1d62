"""Finite stand-ins for an infinite or real space. Where they are cut is a guess, on which no proof relies."""
