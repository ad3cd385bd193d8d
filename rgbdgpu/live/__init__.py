"""A camera's newest frames, all day."""
