"""Figures of merit on the floor plan, from tables of truth and of results."""
