"""What the cases share: a room, a camera, a cast, and places out of view to come from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Point
from rgbdgpu.simulate import finishes, layout, shopfittings
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.fixture import Fixture
from rgbdgpu.simulate.looks import Load, Look, random_look
from rgbdgpu.simulate.scene import Scene, device
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.shop import Room, Shop
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.studio import Setup
from rgbdgpu.simulate.view import FieldOfView

RACK_DEPTH_M = 0.4
_WALL_MOUNT = Pose(height_m=2.6, down_deg=30)
_BACKDROP = (shopfittings.shelves, shopfittings.clothes_rail, shopfittings.counter, shopfittings.display_table)


@dataclass(frozen=True)
class Stage:
    settings: SimulateSettings
    dice: Dice
    pose: Pose = _WALL_MOUNT

    @cached_property
    def view(self) -> FieldOfView:
        camera, _ = device(self.settings.sensor, self.settings.fps)
        return FieldOfView(camera.depth, self.pose)

    def right(self, y_m: float, margin_m: float = 0.5) -> Point:
        """The nearest place on the right, this far ahead, where someone is `margin_m` out of view."""
        places_m = np.array([(x_m, y_m) for x_m in np.arange(0, 8, 0.05)])
        return float(places_m[self.view.sees_anyone_at(places_m, margin_m), 0].max()), y_m

    def left(self, y_m: float, margin_m: float = 0.5) -> Point:
        return -self.right(y_m, margin_m)[0], y_m

    def adult(self, load: Load = "none") -> Look:
        return replace(random_look(self.dice), load=load)

    def of_stature(self, stature_m: float) -> Look:
        return replace(random_look(self.dice, stature_m < 1.5, stature_m), load="none", headwear="none")

    def passing(self, near_m: float, far_m: float) -> tuple[Actor, Actor]:
        """Two adults who cross the view in opposite directions."""
        near = Script(self.adult(), self.left(near_m)).walk(self.right(near_m))
        far = Script(self.adult(), self.right(far_m)).walk(self.left(far_m))
        return near.actor(), far.actor()

    def rack(self, x_m: float, front_m: float, width_m: float, height_m: float) -> Fixture:
        """Stocked shelves with a back and a top, open towards the camera."""
        pen, finish = Pen(), finishes.paint(self.dice)
        pen.block((0, RACK_DEPTH_M, 0), (width_m, 0.03, height_m), finish)
        levels_m = np.linspace(0.1, height_m - 0.03, round(height_m / 0.4) + 1).tolist()
        for z_m in levels_m:
            pen.block((0, RACK_DEPTH_M / 2, z_m), (width_m, RACK_DEPTH_M, 0.03), finish)
        for z_m in levels_m[:-1]:
            shopfittings.goods(pen.at(0, RACK_DEPTH_M / 2, z_m + 0.03), self.dice, width_m, RACK_DEPTH_M, 0.3)
        return Fixture(pen.solids()).at(x_m, front_m)

    def scene(self, actors: Sequence[Actor], fixtures: Sequence[Fixture] = (), shop: Shop | None = None) -> Scene:
        """It lasts until the last actor is done. Without a `shop`, one is furnished round the action."""
        settings, shop = self.settings, shop or self._backdrop(actors, fixtures)
        camera, sensor = device(settings.sensor, settings.fps)
        shop = replace(shop, fixtures=(*fixtures, *shop.fixtures))
        setup = Setup(shop, camera, self.pose, sensor, settings.light if settings.color else None, seed=settings.seed)
        return Scene(setup, tuple(actors), max(actor.last_s for actor in actors))

    def room(self, front_m: float = 7.0) -> Room:
        floor = finishes.paint(self.dice)._replace(stripe_m=0.6)
        return Room(-6, 6, -3, front_m, self.pose.height_m + 0.5, walls=finishes.paint(self.dice), floor=floor)

    def _backdrop(self, actors: Sequence[Actor], fixtures: Sequence[Fixture]) -> Shop:
        """Nothing stands in the action, or between it and the camera."""
        used_m = np.concatenate([*(a.path_m for a in actors), *(f.obstacles().reshape(-1, 2) for f in fixtures)])
        near_m, far_m = min(float(used_m[:, 1].min()), 0), float(used_m[:, 1].max())
        clear = ((0.0, (near_m + far_m) / 2), (12.0, far_m - near_m + 0.4), 0.0)
        return layout.furnish(self.dice, self.room(), self.view, _BACKDROP, 0.4, [clear])
