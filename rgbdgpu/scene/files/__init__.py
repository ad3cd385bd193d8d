"""What `rgbdgpu scene` reads and writes. The rest of the package does no I/O."""
