"""The camera's view, turned upright, with a ring round each head."""

from functools import cached_property

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import OVERHEAD_DEG, Pose, transform
from rgbdgpu.results.render.pen import BACKGROUND, Pen, blank, outline, track_color
from rgbdgpu.results.render.people import Person
from rgbdgpu.results.render.sight import Sight, spaced_rays

_HEAD_BELOW_TOP_M = 0.12
_RING_RADIUS_M = 0.16
_NEAREST_M = 0.3
_DEPTH_SIDE_PX = 640
_WIDEST = 2.0
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_HEIGHT_COLORS = {0.0: (92, 68, 52), 0.5: (150, 122, 84), 1.2: (204, 196, 170), 1.8: (236, 246, 252), 2.55: (255,) * 3}


class CameraView:
    def __init__(self, camera: Camera, pose: Pose, height_px: int, with_color: bool, pen: Pen) -> None:
        self._camera, self._pose, self._pen = camera, pose, pen
        turns = 0 if pose.down_deg >= OVERHEAD_DEG else round(pose.roll_deg / 90) % 4
        lens = camera.color_lens
        usual = lens if with_color else camera.depth
        aspect = usual.height / usual.width if turns % 2 else usual.width / usual.height
        self.size_px = (2 * round(height_px * min(aspect, _WIDEST) / 2), height_px)
        self._color = _Window(lens, lens.color_from_depth @ pose.camera_from_world, turns, self.size_px)
        self._depth = _Window(camera.depth, pose.camera_from_world, turns, self.size_px)

    def draw(self, color: np.ndarray | None, depth: np.ndarray, people: list[Person]) -> np.ndarray:
        window = self._depth if color is None else self._color
        image = window.show(self._shade(depth) if color is None else color)
        heads = [(head, person) for person in people if (head := window.head(person))]
        for (centre, radius_px), person in sorted(heads, key=lambda pair: pair[0][1]):
            self._mark(image, person, centre, radius_px)
        return image

    def _mark(self, image: np.ndarray, person: Person, centre: np.ndarray, radius_px: float) -> None:
        pen = self._pen
        ring = centre + outline(radius_px)
        for arc in [ring] if person.observed else ring.reshape(12, 4, 2)[:, :3]:
            pen.line(image, arc, track_color(person.track_id), 2, closed=person.observed)
        margin_px = 15 * pen.unit_px
        lift_px = radius_px + margin_px
        place = centre + np.array([0, -lift_px if centre[1] - lift_px > margin_px else lift_px])
        pen.badge(image, person.track_id, place, hollow=not person.observed, square=person.static)

    @cached_property
    def _sight(self) -> Sight:
        return Sight(self._camera.depth, self._pose, _DEPTH_SIDE_PX)

    @cached_property
    def _palette(self) -> np.ndarray:
        """A colour for each centimetre above the floor."""
        channels = np.transpose(list(_HEIGHT_COLORS.values()))
        ramps = [np.interp(np.arange(256) / 100, list(_HEIGHT_COLORS), channel) for channel in channels]
        return np.stack(ramps, axis=-1).astype(np.uint8)[:, None]

    def _shade(self, depth: np.ndarray) -> np.ndarray:
        """Coloured by height, and darker where the surface turns away from the camera."""
        sight = self._sight
        depth_m = sight.depth_m(depth)
        image = cv2.applyColorMap((100 * sight.heights_m(depth_m)).clip(0, 255).astype(np.uint8), self._palette)
        holes = (depth_m == 0).view(np.uint8)
        filled_m = cv2.copyTo(cv2.dilate(depth_m, np.ones((7, 7), np.uint8)), holes, depth_m)
        relief = cv2.blur(cv2.log(filled_m + 0.01), (3, 3))
        gain = sight.lens.fx / sight.step_px / 8
        across, down = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=gain) for order in ((1, 0), (0, 1)))
        light = cv2.convertScaleAbs(1 / (1 + 0.04 * (across * across + down * down)), alpha=165, beta=90)
        image = cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        return cv2.copyTo(blank(holes.shape[0], holes.shape[1]), holes, image)


class _Window:
    """One lens's images and pixels, turned by quarters and fitted into the panel."""

    def __init__(self, lens: Lens, lens_from_world: np.ndarray, turns: int, panel_px: tuple[int, int]) -> None:
        self._lens, self._lens_from_world, self._turns, self._panel_px = lens, lens_from_world, turns, panel_px
        turned_px = np.array((lens.height, lens.width) if turns % 2 else (lens.width, lens.height))
        self._zoom = float(min(panel_px / turned_px))
        self._size_px = tuple(np.rint(turned_px * self._zoom).astype(int).tolist())
        rays = spaced_rays(lens, max(lens.width // 64, 1))
        self._widest_ray = 1.05 * np.nanmax(np.hypot(rays[..., 0], rays[..., 1]))

    def show(self, image: np.ndarray) -> np.ndarray:
        while image.shape[1] >= 2 * self._zoom * self._lens.width:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image = cv2.resize(cv2.rotate(image, _TURNS[self._turns]) if self._turns else image, self._size_px)
        across, down = np.subtract(self._panel_px, self._size_px).tolist()
        borders = (down // 2, down - down // 2, across // 2, across - across // 2)
        return cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT, value=BACKGROUND)

    def head(self, person: Person) -> tuple[np.ndarray, float] | None:
        """The centre and radius of the ring in the panel, or None for a head that is out of view."""
        lens = self._lens
        head_m = transform(self._lens_from_world, np.array([*person.xy_m, person.height_m - _HEAD_BELOW_TOP_M]))
        # Beyond the widest ray, a distortion polynomial may fold points back into the image.
        if not (head_m[2] > _NEAREST_M and np.hypot(*head_m[:2]) <= self._widest_ray * head_m[2]):
            return None
        x, y = self._zoom * (lens.project(head_m) - ((lens.width - 1) / 2, (lens.height - 1) / 2))
        offset_px = np.array([(x, y), (y, -x), (-x, -y), (-y, x)][self._turns])
        radius_px = self._zoom * lens.fx * _RING_RADIUS_M / head_m[2]
        if (np.abs(offset_px) - radius_px / 2 > np.divide(self._size_px, 2)).any():
            return None
        return offset_px + (np.array(self._panel_px) - 1) / 2, radius_px
