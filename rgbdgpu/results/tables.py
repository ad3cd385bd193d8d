"""A run's tables: written in parts as frames come, and joined when the run ends."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.files import replacing
from rgbdgpu.results.parts import Parts, to_arrow
from rgbdgpu.results.run import DETECTIONS_FILE, DETECTIONS_SCHEMA, SCHEMAS, TRACKS_FILE, TRACKS_SCHEMA
from rgbdgpu.track import Person, TrackedFrame

_TRACK, _DETECTION = (
    np.dtype([(field.name, field.type.to_pandas_dtype()) for field in schema])
    for schema in (TRACKS_SCHEMA, DETECTIONS_SCHEMA)
)
_PERSON = np.dtype([(name, _TRACK[name]) for name in Person._fields])


def rows_of(frames: Sequence[TrackedFrame]) -> dict[str, np.ndarray]:
    """Each table's, as records."""
    found = [frame.detections for frame in frames]
    indices, times_s = np.array([d.frame for d in found]), np.array([d.time_s for d in found])
    people, heads = [len(frame.people) for frame in frames], [len(d) for d in found]
    tracks, detections = np.empty(sum(people), _TRACK), np.empty(sum(heads), _DETECTION)
    if frames:
        tracks["frame"], tracks["time_s"] = indices.repeat(people), times_s.repeat(people)
        tracks[list(Person._fields)] = np.fromiter((person for frame in frames for person in frame.people), _PERSON)
        xy_m, detections["height_m"], detections["score"] = (
            np.concatenate([getattr(d, name) for d in found]) for name in ("xy_m", "height_m", "score")
        )
        detections["frame"], detections["x_m"], detections["y_m"] = indices.repeat(heads), *xy_m.T
    return {TRACKS_FILE: tracks, DETECTIONS_FILE: detections}


def write_rows(path: Path, rows: np.ndarray, schema: pa.Schema) -> None:
    with replacing(path) as draft:
        arrays = [to_arrow(rows[field.name], field.type) for field in schema]
        pq.write_table(pa.Table.from_arrays(arrays, schema=schema), draft)


def write_part(folder: Path, number: int, frames: Sequence[TrackedFrame]) -> None:
    for name, rows in rows_of(frames).items():
        write_rows(folder / f"{number}.{name}", rows, SCHEMAS[name])


def join_parts(folder: Path, parts: int, target: Path) -> dict[int, bool]:
    """Gives each track's `static`."""
    tables = {name: Parts([folder / f"{n}.{name}" for n in range(parts)], schema) for name, schema in SCHEMAS.items()}
    for name, table in tables.items():
        if (target / name).is_dir():  # Of a live run that is being replaced.
            shutil.rmtree(target / name)
        table.join(target / name)
    return tables[TRACKS_FILE].static
