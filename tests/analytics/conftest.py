import numpy as np
import pandas as pd
import pytest

from rgbdgpu import load_settings
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site
from scripts.measure.analytics.made_up import write_run


@pytest.fixture(scope="session")
def settings():
    return load_settings()


@pytest.fixture(scope="session")
def site():
    """In at the door is towards +y."""
    zones = {"left": ((-3, 3), (-1, 3), (-1, 5), (-3, 5)), "right": ((1, 3), (3, 3), (3, 5), (1, 5))}
    return Site(camera=Pose(height_m=2.6, down_deg=30), zones=zones, lines={"door": ((-1, 2), (1, 2))})


@pytest.fixture(scope="session")
def walk():
    """A track at 10 fps through (time_s, x_m, y_m) waypoints."""

    def make(track_id, *waypoints, **columns):
        keys_s, x_m, y_m = np.array(waypoints, float).T
        time_s = np.arange(round(10 * keys_s[0]), round(10 * keys_s[-1]) + 1) / 10
        place = {"x_m": np.interp(time_s, keys_s, x_m), "y_m": np.interp(time_s, keys_s, y_m)}
        return pd.DataFrame({"track_id": track_id, "time_s": time_s, **place, "static": False} | columns)

    return make


@pytest.fixture
def run(tmp_path, site, walk):
    """Write these tracks as a run."""

    def make(*tracks, name="shop", duration_s=100, **facts):
        rows = pd.concat([walk(0, (0, 0, 0))[:0], *tracks])
        return write_run(tmp_path / name, rows, duration_s, 10, **{"site": site} | facts)

    return make
