"""People tracking for fixed RGB-D cameras."""
