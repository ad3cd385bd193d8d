"""Cameras, the floor and the site."""
