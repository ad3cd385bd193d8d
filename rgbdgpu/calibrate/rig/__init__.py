"""Whether a rig's cameras agree about where people are, and when."""
