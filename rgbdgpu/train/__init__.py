"""Simulated shots and recordings in, a model out."""
