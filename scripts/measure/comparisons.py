"""The two comparisons of Liu's paper: detection against HOG, and tracking by JHCH against its parts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rgbdgpu import Pipeline
from rgbdgpu.bench.peers import hog_detector
from rgbdgpu.geometry.pose import transform
from rgbdgpu.results.metrics.matching import Comparison

_HOG_MIN_SCORE, _SAME_PERSON_M, _STEP_PX = -0.5, 0.5, 4


def hog_detections(pipeline: Pipeline, frames: Iterable[int]) -> pd.DataFrame:
    """Each box is put on the floor at the median of the points that show in its chest."""
    hog, camera, wanted, rows = hog_detector(), pipeline.recording.camera, set(frames), []
    rays, lens = camera.depth.rays()[::_STEP_PX, ::_STEP_PX], camera.color_lens
    for frame in pipeline.recording:
        if frame.index not in wanted or (image := frame.load_color()) is None:
            continue
        depth_m = frame.depth[::_STEP_PX, ::_STEP_PX] * camera.depth.unit_m
        points_m = (rays * depth_m[..., None])[depth_m > 0]
        pixels = lens.project(transform(lens.color_from_depth, points_m))
        places_m = transform(pipeline.pose.world_from_camera, points_m)[:, :2]
        boxes, scores = hog.detectMultiScale(image, hitThreshold=_HOG_MIN_SCORE, padding=(8, 8))
        kept_m: list[np.ndarray] = []
        for index in np.argsort(scores)[::-1]:
            within = (pixels - boxes[index][:2]) / boxes[index][2:]
            chest = ((within > (0.4, 0.25)) & (within < (0.6, 0.45))).all(axis=1)
            if chest.any():
                xy_m = np.median(places_m[chest], axis=0)
                if all(np.linalg.norm(xy_m - other_m) > _SAME_PERSON_M for other_m in kept_m):
                    kept_m.append(xy_m)
                    rows.append((frame.index, *xy_m, float(scores[index])))
    return pd.DataFrame(rows, columns=["frame", "x_m", "y_m", "score"])


def losses_and_switches(truth: pd.DataFrame, tracks: pd.DataFrame) -> tuple[int, int]:
    """How often a person's id changes to one that nobody has had, and how often to one that was somebody else's."""
    near = Comparison.of(truth, tracks).near()
    pairs = near.matched() & near.people["scored"].to_numpy()[near.person]
    persons, ids = near.people["track_id"].iloc[near.person[pairs]], near.found["track_id"].iloc[near.result[pairs]]
    last_id: dict[object, int] = {}
    owner: dict[int, object] = {}
    losses = switches = 0
    for person, track_id in zip(persons, ids, strict=True):
        changed, anothers = last_id.get(person, track_id) != track_id, owner.get(track_id, person) != person
        losses, switches = losses + (changed and not anothers), switches + anothers
        last_id[person], owner[track_id] = track_id, person
    return int(losses), int(switches)
