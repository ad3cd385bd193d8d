"""The lenses of the devices that are simulated."""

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


def ideal_camera(fps: float) -> Camera:
    return Camera(fps=fps, depth=structured_light_camera(fps).depth)
