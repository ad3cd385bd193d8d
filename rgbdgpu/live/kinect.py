"""The name by which programs know the feed of a Kinect."""

from rgbdgpu.live.cameras import Cameras as Kinect

__all__ = ["Kinect"]
