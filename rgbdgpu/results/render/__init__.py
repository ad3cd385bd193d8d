"""Pictures and videos of a run: the camera's view beside the floor plan."""
