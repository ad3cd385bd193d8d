import numpy as np
import pytest

from rgbdgpu import load_settings
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.simulate.solids import placement


@pytest.fixture(scope="session")
def settings():
    return load_settings().multiview


@pytest.fixture(scope="session")
def views():
    """Three cameras that look at the origin from 6 m, one of them rolled."""
    lens = Lens(width=160, height=120, fx=130, fy=130, cx=80, cy=60)

    def view(name, x_m, y_m, roll_deg):
        pose = Pose(height_m=3, down_deg=20, roll_deg=roll_deg).world_from_camera
        return Viewpoint.at(name, lens, np.linalg.inv(placement(x_m, y_m, yaw=np.arctan2(x_m, -y_m)) @ pose))

    return view("south", 0, -6, 0), view("east", 6, 0, 25), view("north-west", -4.2, 4.2, 0)


@pytest.fixture(scope="session")
def site():
    return Site(area=((-2, -2), (2, -2), (2, 2), (-2, 2)))


@pytest.fixture(scope="session")
def layout(views, site):
    return Layout(views, site, None, 45)
