"""What a shop wants to know, from runs."""
