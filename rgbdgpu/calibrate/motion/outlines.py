"""Take the outline of a recording's first view, and locate one outline in another."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import ValidationError

from rgbdgpu.calibrate.motion.background import GROSS, INLIER, LEAST_SHARE, Grid, is_covered, noise
from rgbdgpu.calibrate.motion.icp import Surfels, apart
from rgbdgpu.calibrate.motion.places import is_screened, same_place
from rgbdgpu.calibrate.motion.search import STILL, MotionSearch, Residuals, share
from rgbdgpu.calibrate.motion.settings import MonitorSettings
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import Mount, Pose

_FINER = 4
_CLEAR_GAIN = 0.25
_HIT = 0.5  # Outlines are averages, so they agree more closely than frames.


def uncovered(
    depths: Sequence[np.ndarray], lens: DepthLens, settings: MonitorSettings, usual: Outline | None = None
) -> list[np.ndarray]:
    """Without those in which the view is blocked, going by the best of them and by its `usual` outline."""
    grid, most_lost = Grid(lens), settings.max_blocked_share
    readings = [grid.readings(depth) for depth in depths]
    shares = [(own.ravel() > grid.near_limits).mean(axis=1).tolist() for own in readings]
    frames = [grid.inverse_depth(own) for own in readings]
    room = usual.along(*grid.rays[:2]) if usual else np.full(grid.shape, np.nan)
    best = max((clear for _, clear in shares), default=0)
    best, room = max(best * (best >= LEAST_SHARE), np.isfinite(room).mean()), np.fmin.reduce([room, *frames])
    return [
        depth
        for depth, (read, clear), frame in zip(depths, shares, frames, strict=True)
        if not (is_covered(read, clear, best, most_lost) or is_screened(room, Surfels(frame, grid), most_lost))
    ]


def unmoved(depths: Sequence[np.ndarray], lens: DepthLens, settings: MonitorSettings) -> list[np.ndarray]:
    """Those taken from where the first was. Blocked ones are left out, unless all are."""
    clear = uncovered(depths, lens, settings)
    motions = _from_first(clear, Grid(lens), settings)
    return [depth for depth, (_, motion) in zip(clear, motions, strict=True) if motion is STILL] or list(depths)


def outline_of(depths: Sequence[np.ndarray], lens: DepthLens, mount: Mount, settings: MonitorSettings) -> Outline:
    """Of the first frame's view. Each cell keeps the farthest surface of any frame, so whoever moves is not in it."""
    grid, aligned = Grid(lens), []
    for frame, motion in _from_first(depths, grid, settings):
        if motion is STILL:
            aligned.append(frame)
        elif motion is not None and apart(motion, STILL)[1] < settings.min_shift_m:
            x, y, z = np.tensordot(motion[:3, :3].T, grid.rays, 1)
            aligned.append(outline_on(grid, frame, mount).along(x / z, y / z) * z)
    frames = np.array(aligned)
    farthest = np.fmin.reduce(frames)
    members = frames - farthest < INLIER * noise(farthest)
    votes = members.sum(axis=0)
    mean = np.where(members, frames, 0).sum(axis=0) / np.maximum(votes, 1)
    # Where the room gives no reading, all that is ever seen is somebody passing.
    room = np.where(votes >= np.isnan(frames).sum(axis=0), mean, np.nan)
    return outline_on(grid, room, mount)


def locate(known: Outline, view: Outline, settings: MonitorSettings) -> np.ndarray | None:
    """The motion from the camera of `known` to that of `view`, or None if they do not show one room.

    It is `STILL` itself for a camera that has not moved.
    """
    grid, depth = _as_image(view)
    room, pose = known.along(*grid.rays[:2]), known.mount.pose
    seen = Residuals(grid, room, depth)
    if seen.blind:  # Neither can tell, if one of them shows next to nothing.
        return STILL if min(np.isfinite(own).mean() for own in (room, view.inverse_depth)) < 2 * LEAST_SHARE else None
    search = MotionSearch(seen, view.inverse_depth, pose, settings)
    motion = search.refined(search.likeliest())
    if search.differs(motion, STILL, settling=False):
        support = sum(search.support(motion))
        is_better = seen.beats_held(motion) or support > sum(search.support(STILL)) + _CLEAR_GAIN
        if is_better and apart(motion, STILL)[1] <= settings.max_shift_m and search.is_sure_of(motion):
            return motion
        if support > sum(search.support(STILL)) + _CLEAR_GAIN:
            return None
    return STILL if same_place(Surfels(room, grid), search.frame, pose, hit=_HIT) else None


def mount_in(known: Outline, view: Outline, settings: MonitorSettings) -> Mount | None:
    """Where the camera of `view` hangs in the frame of `known`, if it can be located there."""
    motion = locate(known, view, settings)
    return None if motion is None else moved(known.mount, motion)


def outline_on(grid: Grid, inverse_depth: np.ndarray, mount: Mount) -> Outline:
    return Outline.of(inverse_depth, grid.rays[:2, 0, 0], grid.pitch, mount)


def moved(mount: Mount, motion: np.ndarray) -> Mount | None:
    """None if it would then look at the ceiling, or lie on the floor."""
    try:
        return mount if motion is STILL else Mount.from_matrix(mount.world_from_camera @ motion)
    except ValidationError:
        return None


def _from_first(
    depths: Sequence[np.ndarray], grid: Grid, settings: MonitorSettings
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Each frame's inverse depth, and the camera's motion since the first: `STILL`, a slight one, or None."""
    first = None
    for depth in depths:
        frame = Surfels(grid.inverse_depth(grid.readings(depth)), grid)
        first = first or frame
        seen, motion = Residuals(grid, first.inverse_depth, depth), None
        if not (seen.blind or seen.calm):
            motion = MotionSearch(seen, frame.inverse_depth, None, settings).nearby()
        if motion is None and (seen.blind or frame is first or _keeps_place(first, frame)):
            motion = STILL
        yield frame.inverse_depth, motion


def _keeps_place(first: Surfels, frame: Surfels) -> bool:
    """The floor is not known yet. What a pan leaves as it was is the largest plane that both show."""
    off = np.abs(frame.inverse_depth - first.inverse_depth) / noise(first.inverse_depth)
    plane, members = first.largest_plane(off < INLIER)
    displaced = (off > INLIER) & (off < 3 * GROSS)  # People stand out by more.
    if share(off < INLIER, np.isfinite(off)) < 0.25 or share(displaced, first.flat & frame.flat) > 0.25:
        return False
    return not members or same_place(first, frame, _over(plane))


def _over(plane: np.ndarray) -> Pose:
    """As if this plane were the floor, however unlikely a pose that makes."""
    distance_m = 1 / np.linalg.norm(plane)
    x, y, z = -plane * distance_m
    down_deg, roll_deg = np.degrees([np.arcsin(np.clip(-z, -1, 1)), np.arctan2(x, -y)])
    return Pose.model_construct(height_m=distance_m, down_deg=down_deg, roll_deg=roll_deg)


def _as_image(view: Outline) -> tuple[Grid, np.ndarray]:
    """The depth image that a finer lens would take of it, and that lens's grid, whose cells are the outline's."""
    (rows, columns), (fx, fy) = view.inverse_depth.shape, _FINER / np.array(view.pitch)
    cx, cy = _FINER // 2 - np.multiply(view.first_ray, (fx, fy))
    lens = DepthLens.model_construct(
        width=_FINER * columns, height=_FINER * rows, fx=fx, fy=fy, cx=cx, cy=cy, unit_m=0.001
    )
    x, y = np.meshgrid((np.arange(lens.width) - cx) / fx, (np.arange(lens.height) - cy) / fy)
    return Grid(lens, _FINER), np.nan_to_num(1000 / view.along(x, y)).clip(0, 65535).astype(np.uint16)
