"""A camera set up in a shop: it films whoever is put in front of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.core.frames import Frame, no_color
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.simulate.body import Figure, draw_person
from rgbdgpu.simulate.color_faults import ColorFaults
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.raycast import Picture, Raycaster
from rgbdgpu.simulate.sensors import Noise, Sensor
from rgbdgpu.simulate.shading import patterned, shade
from rgbdgpu.simulate.shop import Shop
from rgbdgpu.simulate.solids import Pen, extents
from rgbdgpu.simulate.stances import Stance
from rgbdgpu.simulate.truth import Person, visibility
from rgbdgpu.simulate.view import ORIGIN, USEFUL_RANGE_M, FieldOfView, RigPlacement
from rgbdgpu.sources.images import shrink_image


@dataclass(frozen=True)
class Setup:
    """All that stays the same from frame to frame."""

    shop: Shop
    camera: Camera
    pose: Pose
    sensor: Sensor
    light: float | None = 1.0
    """1 is a well-lit shop and 0 is darkness. None films no colour."""
    reported_pose: Pose | None = None
    """What a calibration made of `pose`, if that differs. Shots and their truth then use it."""
    seed: int = 0
    place: RigPlacement = ORIGIN
    color_faults: ColorFaults | None = None
    patterned_share: float = 0.0
    """Of the shop's solids, which have several colours as prints and goods do."""


class Subject(NamedTuple):
    track_id: int
    look: Look
    stance: Stance


@dataclass(frozen=True)
class Shot:
    frame: Frame
    camera: Camera
    pose: Pose
    people: tuple[Person, ...]


class Studio:
    """The shop is cast once, and people are drawn over it. Several threads may shoot at once."""

    def __init__(self, setup: Setup, backend: Backend) -> None:
        self.setup, self._backend = setup, backend
        self.view = FieldOfView(setup.camera.depth, setup.pose, setup.place)
        self.pose = setup.reported_pose or setup.pose
        self._reported_from_world = self.view.world_from_own @ self.pose.world_from_camera @ self.view.camera_from_world
        self._caster = Raycaster(setup.camera.depth, self.view.camera_from_world, self.view.eye_m, backend)
        self._empty = self._caster.cast(setup.shop.solids)

    def shoot(self, subjects: Sequence[Subject], index: int, props: Sequence[np.ndarray] = ()) -> Shot:
        """`props` are further solids, which are filmed but have no truth."""
        camera, fixed = self.setup.camera, self.setup.shop.solids
        pen = Pen()
        figures = [draw_person(pen, look, stance) for _, look, stance in subjects]
        moving = np.concatenate([pen.solids(), *props])
        picture = self._caster.cast(moving, self._empty, len(fixed))

        noise = Noise(camera.depth, Dice(self.setup.seed, "depth"), Dice(self.setup.seed, "depth", index))
        depth_m = self.setup.sensor.measure(picture, np.concatenate([fixed, moving]), noise)
        depth = np.minimum(depth_m / camera.depth.unit_m + 0.5, 65535).astype(np.uint16)
        load_color = no_color if self.setup.light is None else partial(self._color, moving, index, self.setup.light)

        people = [
            self._person(subject, figure, moving, picture)
            for subject, figure in zip(subjects, figures, strict=True)
            if self.view.sees(moving["centre_m"][figure.solids], margin_m=0.05).any()
        ]
        return Shot(Frame(index, index / camera.fps, depth, load_color), camera, self.pose, tuple(people))

    def _person(self, subject: Subject, figure: Figure, moving: np.ndarray, picture: Picture) -> Person:
        head_visible, body_visible = visibility(figure, picture, len(self.setup.shop.solids), self.view)
        head_m = figure.head[:3, 3]
        x_m, y_m, z_m = transform(self._reported_from_world, head_m).tolist()
        above_m = extents(moving[figure.head_solids])[1][:, 2].max() - head_m[2]
        in_range = 0.5 < transform(self.view.camera_from_world, head_m)[2] <= USEFUL_RANGE_M
        return Person(
            track_id=subject.track_id,
            x_m=x_m,
            y_m=y_m,
            head_z_m=z_m,
            crown_m=z_m + float(above_m),
            posture=subject.stance.posture,
            head_visible=head_visible,
            body_visible=body_visible,
            scored=bool(in_range and head_visible >= 0.5 and not subject.look.mannequin),
            mannequin=subject.look.mannequin,
        )

    @cached_property
    def _color_camera(self) -> tuple[Raycaster, Picture, np.ndarray]:
        lens = self.setup.camera.color_lens
        camera_from_world = lens.color_from_depth @ self.view.camera_from_world
        caster = Raycaster(lens, camera_from_world, np.array([-3.0, -3.0, 9.0]), self._backend)
        return caster, caster.cast(self.setup.shop.solids), np.linalg.inv(camera_from_world)

    def _color(self, moving: np.ndarray, index: int, light: float, shrink: int = 1) -> np.ndarray:
        (caster, empty, world_from_camera), fixed = self._color_camera, self.setup.shop.solids
        noise = Noise(
            self.setup.camera.color_lens, Dice(self.setup.seed, "color"), Dice(self.setup.seed, "color", index)
        )
        picture, solids = caster.cast(moving, empty, len(fixed)), np.concatenate([fixed, moving])
        if share := self.setup.patterned_share:
            chances = np.repeat([share, 0], [len(fixed), len(moving)])
            picture, solids = patterned(picture, solids, chances, Dice(self.setup.seed, "patterns"), noise.fixed(2.5))
        faults, time_s = self.setup.color_faults, index / self.setup.camera.fps
        spoil = partial(faults.spoil, focal_px=noise.lens.fx, time_s=time_s, seed=self.setup.seed) if faults else None
        image = shade(picture, solids, world_from_camera, light, noise, spoil)
        return shrink_image(image, shrink)
