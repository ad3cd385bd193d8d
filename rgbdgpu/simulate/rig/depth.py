"""A long shop, filmed by RGB-D cameras that hang on its two sides in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import raised
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.cast import REACH_M, Cast, frame_count
from rgbdgpu.simulate.crowd import roam
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.rig.islands import islands
from rgbdgpu.simulate.routes import Routes
from rgbdgpu.simulate.scene import device
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.studio import Setup, Shot, Studio
from rgbdgpu.simulate.truth import Person
from rgbdgpu.simulate.view import USEFUL_RANGE_M, FieldOfView, RigPlacement

_HEAD_M, _OVERLAP, _ENDS_M = 1.6, 0.4, 6.0


@dataclass(frozen=True)
class DepthRigShot:
    index: int
    time_s: float
    shots: tuple[Shot | None, ...]
    """One for each camera, or None before it has started. Their people are placed in the rig's frame."""

    @property
    def people(self) -> tuple[Person, ...]:
        """Everyone in any field of view, as the camera that shows them best has them."""
        sightings = (person for shot in self.shots if shot for person in shot.people)
        best_last = sorted(sightings, key=lambda person: (person.scored, person.head_visible))
        return tuple({person.track_id: person for person in best_last}.values())


class DepthRigSimulation:
    """Several threads may take shots at once."""

    def __init__(
        self,
        settings: SimulateSettings,
        backend: Backend,
        starts_s: Sequence[float] = (),
        actors: Sequence[Actor] | None = None,
    ) -> None:
        """`starts_s` tells when each camera begins to film; they all end together. `actors` replace the shoppers."""
        if settings.scene != "shop":
            raise UserError(f"there is no simulate.scene={settings.scene} for simulate.rig=depth; it films only 'shop'")
        dice, (camera, sensor) = Dice(settings.seed, "aisle"), device(settings.sensor, settings.fps)
        places = _places(dice, FieldOfView(camera.depth, settings.camera), settings.cameras)
        watched = _Together(tuple(FieldOfView(camera.depth, settings.camera, place) for place in places))
        self.shop, self.site, self.fps = _shop(dice, places, settings), Site(), settings.fps
        self.actors = roam(dice, Routes(dice, self.shop, watched), settings.people, settings.duration_s)
        self.actors = self.actors if actors is None else list(actors)
        light = settings.light if settings.color else None
        self.setups = tuple(
            Setup(self.shop, camera, settings.camera, sensor, light, seed=dice.getrandbits(32), place=place)
            for place in places
        )
        self.views = tuple(
            Viewpoint.at(f"c{number}", view.lens, view.camera_from_world) for number, view in enumerate(watched.views)
        )
        self._studios = [Studio(setup, backend) for setup in self.setups]
        self._cast = Cast(self.actors, lambda xy_m: watched.sees_anyone_at(xy_m, REACH_M))
        self._frames = frame_count(settings.duration_s, settings.fps)
        self.starts_s = tuple(starts_s) or (0.0,) * len(places)

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[DepthRigShot]:
        return map(self.shot, range(len(self)))

    def shot(self, index: int) -> DepthRigShot:
        if not 0 <= index < len(self):
            raise IndexError(f"frame {index} is outside 0 to {len(self) - 1}")
        shots, at = [], cache(self._cast.at)
        for studio, start_s in zip(self._studios, self.starts_s, strict=True):
            own = index - round(start_s * self.fps)
            shots.append(studio.shoot(at(start_s + own / self.fps), own) if own >= 0 else None)
        return DepthRigShot(index, index / self.fps, tuple(shots))


@dataclass(frozen=True)
class _Together:
    views: tuple[FieldOfView, ...]

    def sees(self, points_m: np.ndarray, margin_m: float, range_m: float) -> np.ndarray:
        return np.any([view.sees(points_m, margin_m, range_m) for view in self.views], axis=0)

    def sees_anyone_at(self, xy_m: np.ndarray, margin_m: float) -> np.ndarray:
        return np.any([view.sees_anyone_at(xy_m, margin_m) for view in self.views], axis=0)


def _places(dice: Dice, view: FieldOfView, count: int) -> list[RigPlacement]:
    """The shop's middle line, y = 0, runs through the middle of what each camera sees at the height of heads."""
    steps_m = np.arange(-USEFUL_RANGE_M, USEFUL_RANGE_M, 0.05)
    seen = view.sees(raised(np.stack(np.meshgrid(steps_m, steps_m), axis=-1), _HEAD_M), range_m=USEFUL_RANGE_M - 1)
    rows = np.flatnonzero(seen.any(axis=1))
    if not len(rows):
        raise UserError(f"no heads are seen from simulate.camera ({view.pose}); hang it higher, or aim it at them")
    middle = rows[len(rows) // 2]
    ahead_m, apart_m = float(steps_m[middle]), (1 - _OVERLAP) * float(np.ptp(steps_m[seen[middle]]))
    return [
        RigPlacement(
            round(n * apart_m, 2), round(ahead_m * (1 if n % 2 else -1), 2), round(n % 2 * 180 + dice.within(10), 1)
        )
        for n in range(count)
    ]


def _shop(dice: Dice, places: list[RigPlacement], settings: SimulateSettings) -> Shop:
    """Both ends lie out of view, so that people can come and go there."""
    side_m, last_m = max(abs(places[0].y_m) + 0.3, 2.5), places[-1].x_m
    walls, floor = finishes.paint(dice), finishes.paint(dice)._replace(stripe_m=0.6)
    height_m = max(settings.camera.height_m + 0.4, 2.6)
    room = Room(-_ENDS_M, last_m + _ENDS_M, -side_m, side_m, height_m, walls=walls, floor=floor)
    return Shop(room, tuple(islands(dice, (-2.5, -side_m), (last_m + 2.5, side_m), settings.fixtures)))
