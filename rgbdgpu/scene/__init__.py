"""The 3D model of a place."""
