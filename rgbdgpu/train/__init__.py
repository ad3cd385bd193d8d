"""Simulated shots in, a model out."""
