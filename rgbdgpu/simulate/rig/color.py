"""A scene, filmed by several colour cameras."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import raised
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.cast import Cast, frame_count
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.rig.film import SimulatedColorCamera
from rgbdgpu.simulate.rig.hall import RigScene, seen_twice
from rgbdgpu.simulate.rig.light import floor_light
from rgbdgpu.simulate.rig.osawa import EXPERIMENTS
from rgbdgpu.simulate.rig.store import random_store
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.solids import Pen, extents
from rgbdgpu.simulate.truth import Placed

_WAIST_M = 1.0


@dataclass(frozen=True)
class ColorRigShot:
    index: int
    time_s: float
    images: tuple[np.ndarray, ...]
    """BGR, one for each view."""
    people: tuple[Placed, ...]
    """At the body's vertical axis. Scored in the site's area with their waist in two fields of view, hidden or not."""


class ColorRigSimulation:
    """Several threads may take shots at once."""

    def __init__(self, settings: SimulateSettings, backend: Backend) -> None:
        self.scene = scene = _named_scene(settings)
        self.views, self.site, self.shop, self.fps = scene.views, scene.site, scene.shop, settings.fps
        self._cameras = [
            SimulatedColorCamera(view, self.shop, settings.light, settings.seed, backend) for view in self.views
        ]
        self._cast = Cast(scene.actors, self._in_common_view)

    def __len__(self) -> int:
        return frame_count(self.scene.duration_s, self.fps)

    def __iter__(self) -> Iterator[ColorRigShot]:
        return map(self.shot, range(len(self)))

    def shot(self, index: int) -> ColorRigShot:
        if not 0 <= index < len(self):
            raise IndexError(f"frame {index} is outside 0 to {len(self) - 1}")
        time_s, pen = index / self.fps, Pen()
        subjects = self._cast.at(time_s)
        figures = [draw_person(pen, look, stance) for _, look, stance in subjects]
        moving, places_m = pen.solids(), np.array([subject.stance[:2] for subject in subjects]).reshape(-1, 2)
        scored = self.site.covers(places_m) & seen_twice(self.views, raised(places_m, _WAIST_M))
        tops_m = extents(moving)[1][:, 2]
        people = tuple(
            Placed(
                track_id=track_id,
                x_m=stance.x_m,
                y_m=stance.y_m,
                head_z_m=float(figure.head[2, 3]),
                crown_m=float(tops_m[figure.head_solids].max()),
                posture=stance.posture,
                scored=fair,
            )
            for (track_id, _, stance), figure, fair in zip(subjects, figures, scored.tolist(), strict=True)
        )
        light = floor_light(self.shop, people)
        images = tuple(camera.film(moving, light, index, time_s) for camera in self._cameras)
        return ColorRigShot(index, time_s, images, people)

    def _in_common_view(self, xy_m: np.ndarray) -> np.ndarray:
        """Whether two cameras have some part of an upright person there in their field of view."""
        bodies_m = np.array([raised(xy_m, z_m) for z_m in (0.0, 0.5, _WAIST_M, 1.5)])
        return self.site.covers(xy_m) & (sum(view.sees(bodies_m).any(axis=0) for view in self.views) >= 2)


def _named_scene(settings: SimulateSettings) -> RigScene:
    if settings.scene == "shop":
        return random_store(settings)
    if settings.scene not in EXPERIMENTS:
        choices = ", ".join(("shop", *EXPERIMENTS))
        raise UserError(f"there is no simulate.scene={settings.scene} for simulate.rig=color; choose one of {choices}")
    return EXPERIMENTS[settings.scene](Stage(settings, Dice(settings.seed, settings.scene)))
