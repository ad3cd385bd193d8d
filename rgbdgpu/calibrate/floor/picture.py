"""The check picture: where a pose puts the floor, and the world's coordinates on it."""

import cv2
import numpy as np

from rgbdgpu.calibrate.floor.cloud import slack_m
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import Pose, transform

_WIDTH_PX = 1024
_MOST_GRID_REACH_M = 12
_CAPTION_LINE_PX = 28
_FLOOR, _SUNKEN, _GRID, _X_AXIS, _Y_AXIS = (80, 220, 60), (220, 0, 220), (255, 255, 255), (60, 60, 255), (255, 140, 0)


def draw_floor(depth: np.ndarray, color: np.ndarray | None, camera: Camera, pose: Pose) -> np.ndarray:
    """A BGR picture from the depth camera's viewpoint, with the floor tinted and a labelled 1 m grid on it."""
    lens = camera.depth
    rays = lens.rays()
    depth_m = np.where(depth > 0, depth * lens.unit_m, np.nan)
    points_m = rays * depth_m[..., None]
    heights_m = points_m @ pose.up + pose.height_m
    on_floor, sunken = np.abs(heights_m) < slack_m(depth_m), heights_m < -3 * slack_m(depth_m)

    image = _shaded(depth_m) if color is None else _registered(color, rays, depth_m, camera)
    for mask, tint in ((on_floor, _FLOOR), (sunken, _SUNKEN)):
        image[mask] = 0.55 * image[mask] + 0.45 * np.array(tint)
    scale = _WIDTH_PX / max(lens.width, lens.height)
    image = cv2.resize(image, None, fx=scale, fy=scale)
    places_m = np.nan_to_num(transform(pose.world_from_camera, points_m)[..., :2])
    reach_m = min(int(np.quantile(np.abs(places_m).max(axis=-1), 0.98)) + 1, _MOST_GRID_REACH_M)
    _draw_grid(image, lens, pose, reach_m, heights_m > slack_m(depth_m))

    share = on_floor.sum() / max(np.isfinite(heights_m).sum(), 1)
    return _captioned(
        image,
        f"height {pose.height_m:.2f} m, down {pose.down_deg:.1f} deg, roll {pose.roll_deg:.1f} deg",
        f"green: on the floor ({share:.0%} of this frame); magenta: below it",
        "grid: x, y in metres; red: x axis; blue: y axis",
    )


def _shaded(depth_m: np.ndarray) -> np.ndarray:
    grey = np.nan_to_num(40 + 200 * np.exp(-depth_m / 4))
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def _registered(color: np.ndarray, rays: np.ndarray, depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    """The colour of each depth pixel. One without depth is taken to be far away."""
    if camera.color is None:
        return color.copy()
    points_m = transform(camera.color.color_from_depth, rays * np.nan_to_num(depth_m, nan=10)[..., None])
    pixels = np.nan_to_num(camera.color.project(points_m), nan=-1).astype(np.float32)
    return cv2.remap(color, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR)


def _draw_grid(image: np.ndarray, lens: Lens, pose: Pose, reach_m: int, covered: np.ndarray) -> None:
    """Lines are faint where something stands in front of the floor."""
    scale = image.shape[1] / lens.width
    marks_m = np.arange(-reach_m, reach_m + 1)
    along_m = np.linspace(-reach_m, reach_m, 40 * reach_m + 1)
    lined = image.copy()
    for mark_m in marks_m:
        places_m = np.stack([np.full_like(along_m, mark_m), along_m], axis=-1)
        for line_m, axis in ((places_m, _Y_AXIS), (places_m[:, ::-1], _X_AXIS)):
            pixels = _pixels(line_m, lens, pose) * scale
            segments = np.stack([pixels[:-1], pixels[1:]], axis=1)
            segments = np.rint(16 * segments[np.isfinite(segments).all(axis=(1, 2))]).astype(np.int32)
            cv2.polylines(lined, list(segments), False, _GRID if mark_m else axis, 1 if mark_m else 3, cv2.LINE_AA, 4)
    faint = cv2.resize(covered.astype(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0
    image[:] = np.where(faint[..., None], cv2.addWeighted(image, 0.7, lined, 0.3, 0), lined)

    corners_m = np.array(sorted(((x, y) for x in marks_m for y in marks_m), key=lambda place: np.hypot(*place)))
    labelled: list[np.ndarray] = []
    for (x_m, y_m), pixel in zip(corners_m, _pixels(corners_m, lens, pose) * scale, strict=True):
        if np.isfinite(pixel).all() and all((np.abs(pixel - other) > (64, 30)).any() for other in labelled):
            labelled.append(pixel)
            u, v = np.rint(pixel).astype(int).tolist()
            cv2.circle(image, (u, v), 3, _GRID, cv2.FILLED, cv2.LINE_AA)
            _write(image, f"{x_m}, {y_m}", (u + 6, v - 6), 0.5)


def _pixels(places_m: np.ndarray, lens: Lens, pose: Pose) -> np.ndarray:
    """Where floor places (n, 2) appear; NaN out of view, from where a distorting lens could fold them back in."""
    points_m = transform(pose.camera_from_world, np.pad(places_m.astype(float), ((0, 0), (0, 1))))
    points_m[points_m[:, 2] < 0.1] = np.nan
    pixels = lens.project(points_m)
    inside = ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=-1, keepdims=True)
    returned = lens.unproject(np.where(inside, pixels, 0)) * points_m[:, 2:]
    return np.where(inside & (np.abs(returned - points_m).max(axis=-1, keepdims=True) < 0.01), pixels, np.nan)


def _captioned(image: np.ndarray, *lines: str) -> np.ndarray:
    caption = np.zeros((_CAPTION_LINE_PX * len(lines) + 12, image.shape[1], 3), np.uint8)
    for number, line in enumerate(lines, 1):
        _write(caption, line, (10, _CAPTION_LINE_PX * number), 0.6)
    return np.vstack([image, caption])


def _write(image: np.ndarray, text: str, corner: tuple[int, int], size: float) -> None:
    for ink, thickness in (((0, 0, 0), 3), (_GRID, 1)):
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, ink, thickness, cv2.LINE_AA)
