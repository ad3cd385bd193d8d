"""The report's crossings against a tally that somebody counted."""
