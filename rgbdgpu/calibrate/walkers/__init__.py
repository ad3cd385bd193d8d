"""People as a ruler: what walks through a depth camera's view, and what its shape and speed say of a calibration."""
