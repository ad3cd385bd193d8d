"""Counts and dwell against a simulation's truth, and the cost of a large report."""
