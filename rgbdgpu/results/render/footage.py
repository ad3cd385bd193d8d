"""Whether a source holds the footage that a run was tracked in."""

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.sources import Recording, Source
from rgbdgpu.sources.rig import ColorRig, DepthRig

_HEADS_CHECKED, _HEAD_REACH_M, _PIXEL_STEP = 12, 0.2, 2
_LEAST_SHARE_FOUND = 2 / 3


def refuse_other_footage(run: Run, source: Source) -> None:
    info = run.info
    if info.source_extent and source.extent() > info.source_extent:
        raise UserError(
            f"{source.path} has grown since {run.path} was tracked; track it again first, which carries on there"
        )
    if cause := _difference(run, source):
        raise UserError(
            f"{source.path} is not the recording of {run.path}: {cause}; give that recording with --recording, "
            "or track this one"
        )


def _difference(run: Run, source: Source) -> str | None:
    info = run.info
    # A file's length is only an estimate until it has been read.
    if not _same_cameras(source, info) or not 0.9 * info.frames <= len(source) <= info.frames:
        return "the camera or the length differs"
    if info.contents and source.contents:
        # A copy in another format is known by other images after the first. In a rig, every camera must be the same.
        comparable = info.camera or info.contents.digests == source.contents.digests
        start_s = info.contents.start_in(source.contents) if comparable else None
        return None if start_s is not None and abs(start_s) < 0.5 / info.fps else "its images differ"
    if isinstance(source, Recording) and not _shows_the_heads(run, source):
        return "it shows nobody where the run has people"
    return None


def _same_cameras(source: Source, info: RunInfo) -> bool:
    if isinstance(source, DepthRig):
        pairs = zip(source.recordings, info.views, strict=True)
        return len(source.recordings) == len(info.views) and all(
            Viewpoint.at(view.name, recording.camera.depth, view.camera_from_world) == view for recording, view in pairs
        )
    if isinstance(source, ColorRig):
        return tuple(source.views) == info.views
    return isinstance(source, Recording) and source.camera == info.camera


def _shows_the_heads(run: Run, recording: Recording) -> bool:
    """For a run that does not know its contents: whether the depth has a surface where it detected moving people."""
    lens, found = recording.camera.depth, []
    rays = lens.rays()[::_PIXEL_STEP, ::_PIXEL_STEP]
    for time_s, crown_m in _crowns(run):
        if near := recording.depth_near(time_s):
            points_m = rays * near[1][::_PIXEL_STEP, ::_PIXEL_STEP, None] * lens.unit_m
            apart_m = np.linalg.norm(points_m - transform(run.info.pose.camera_from_world, crown_m), axis=-1)
            found.append((apart_m < _HEAD_REACH_M).any())
    return sum(found) >= _LEAST_SHARE_FOUND * len(found)


def _crowns(run: Run) -> list[tuple[float, np.ndarray]]:
    """A few, with their times, from while the camera's pose and its clock were as at the start."""
    upsets = [gap.frame for gap in run.info.gaps if gap.kind in ("clock", "knocked")]
    upsets += [move.frame for move in run.info.moves]
    tracks, detections = run.tracks(), run.detections()
    early = tracks["frame"] < min(upsets, default=np.inf)
    moving = tracks[tracks["observed"] & ~tracks["static"] & early]
    crowns = []
    for row in moving.iloc[:: len(moving) // _HEADS_CHECKED + 1].itertuples():
        heads_m = detections.loc[detections["frame"] == row.frame, ["x_m", "y_m", "height_m"]].to_numpy(float)
        if len(heads_m):
            crowns.append((row.time_s, heads_m[np.hypot(*(heads_m[:, :2] - (row.x_m, row.y_m)).T).argmin()]))
    return crowns
