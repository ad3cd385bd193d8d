"""Azure Kinect recordings, and those of Orbbec's compatible wrapper, read without the SDK."""
