"""Made-up detections of people on known paths."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rgbdgpu import load_settings
from rgbdgpu.core.frames import Detections, Person
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.track import link


@dataclass
class Walker:
    path: list  # of (time_s, x_m, y_m)
    shirt: int = 0
    height_m: float = 1.75
    score: float = 1.2
    hidden_s: tuple = (0, 0)

    def place(self, time_s):
        times_s, x_m, y_m = np.array(self.path, float).T
        return np.interp(time_s, times_s, x_m), np.interp(time_s, times_s, y_m)

    def shows(self, time_s):
        return self.path[0][0] <= time_s <= self.path[-1][0] and not self.hidden_s[0] <= time_s < self.hidden_s[1]

    @property
    def appearance(self):
        histogram = np.zeros((5, 48), np.float32)
        histogram[:, self.shirt], histogram[:, -1] = 0.17, 0.03
        return histogram


def film(walkers, duration_s, fps=10, color=True, noise_m=0.03, seed=0):
    rng = np.random.default_rng(seed)
    for frame in range(round(duration_s * fps)):
        seen = [walker for walker in walkers if walker.shows(frame / fps)]
        rng.shuffle(seen)
        yield Detections(
            frame,
            frame / fps,
            np.reshape([walker.place(frame / fps) for walker in seen], (-1, 2))
            + rng.normal(0, noise_m, (len(seen), 2)),
            np.array([walker.height_m for walker in seen]),
            np.array([walker.score for walker in seen]),
            np.array([walker.appearance for walker in seen]) if color and seen else None,
        )


def camera(x_m=0.0, down_deg=25, height_m=2.6):
    mount = Mount(pose=Pose(height_m=height_m, down_deg=down_deg), shift_m=(x_m, 0))
    lens = Lens(width=640, height=480, fx=320, fy=320, cx=319.5, cy=239.5)
    return Viewpoint.at("", lens, np.linalg.inv(mount.world_from_camera))


ROOM = VisibilityMap(views=[camera(0, 90, 9)], site=Site(area=[(-4, -4), (4, -4), (4, 4), (-4, 4)]), max_depth_m=9)


def tracked(detections, *overrides):
    frames = link((replace(found, visibility=ROOM) for found in detections), load_settings(*overrides).tracker)
    rows = [(frame.frame, frame.time_s, *person) for frame in frames for person in frame.people]
    return pd.DataFrame(rows, columns=["frame", "time_s", *Person._fields])


def errors_m(table, walker):
    x_m, y_m = walker.place(table.time_s)
    return np.hypot(table.x_m - x_m, table.y_m - y_m)


def ids_on(table, walker):
    """The ids that were nearest to the walker, in order."""
    near = table.assign(error_m=errors_m(table, walker))[[walker.shows(time_s) for time_s in table.time_s]]
    nearest = near[near.error_m < 0.3].sort_values("error_m").drop_duplicates("frame").sort_values("frame")
    return nearest.track_id.unique().tolist()
