"""Heuristics that propose witnesses. A bug here can lose a proof, but never make a false one."""
