"""The lenses of the devices that are simulated."""

import math

from rgbdgpu.geometry.camera import Camera, ColorLens, DepthLens


def structured_light_camera(fps: float, focal_px: float = 575.0) -> Camera:
    """Its colour camera has a wider lens, 2.5 cm to the side."""
    depth = DepthLens(width=640, height=480, fx=focal_px, fy=focal_px, cx=317.5, cy=241.0, unit_m=0.001)
    color = ColorLens(
        width=640, height=480, fx=525, fy=525, cx=319.5, cy=239.5, translation_from_depth_m=(-0.025, 0, 0)
    )
    return Camera(fps=fps, depth=depth, color=color)


def time_of_flight_camera(fps: float) -> Camera:
    """Like a Kinect v2, with the colour registered to the depth."""
    distortion = (0.09, -0.27, 0, 0, 0.095)
    depth = DepthLens(width=512, height=424, fx=365, fy=365, cx=256.5, cy=209, distortion=distortion, unit_m=0.001)
    return Camera(fps=fps, depth=depth)


def narrow_time_of_flight_camera(fps: float) -> Camera:
    """Like an Azure Kinect in its narrow mode."""
    distortion = (-0.3, 0.1, 0, 0, 0)
    depth = DepthLens(width=640, height=576, fx=504, fy=504, cx=322, cy=300, distortion=distortion, unit_m=0.001)
    return Camera(fps=fps, depth=depth)


def azure_kinect_camera(fps: float) -> Camera:
    """NFOV unbinned, with 720p colour from 3.2 cm to the side. The depth camera looks 6° lower than the colour one."""
    depth = DepthLens(
        width=640,
        height=576,
        fx=504.5,
        fy=504.6,
        cx=328.0,
        cy=339.0,
        distortion=(0.55, -0.02, 3e-5, -6e-5, -0.0027, 0.89, 0.087, -0.014),
        max_radius=1.74,
        unit_m=0.001,
    )
    cos, sin = math.cos(math.radians(6)), math.sin(math.radians(6))
    color = ColorLens(
        width=1280,
        height=720,
        fx=610.0,
        fy=609.8,
        cx=638.5,
        cy=366.0,
        distortion=(0.33, -2.49, 4e-4, -2e-4, 1.45, 0.21, -2.3, 1.37),
        max_radius=1.7,
        rotation_from_depth=((1, 0, 0), (0, cos, sin), (0, -sin, cos)),
        translation_from_depth_m=(-0.032, -0.002, 0.004),
    )
    return Camera(fps=fps, depth=depth, color=color)


def ideal_camera(fps: float) -> Camera:
    return Camera(fps=fps, depth=structured_light_camera(fps).depth)
