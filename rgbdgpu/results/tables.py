"""A run's tables: written in parts as frames come, and joined when the run ends."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.files import replacing
from rgbdgpu.results.run import DETECTIONS_FILE, DETECTIONS_SCHEMA, TRACKS_FILE, TRACKS_SCHEMA
from rgbdgpu.track import Person, TrackedFrame

_PERSON = np.dtype([(name, TRACKS_SCHEMA.field(name).type.to_pandas_dtype()) for name in Person._fields])


def write_part(folder: Path, number: int, frames: Sequence[TrackedFrame]) -> None:
    found = [frame.detections for frame in frames]
    indices, times_s = np.array([d.frame for d in found]), np.array([d.time_s for d in found])
    people, heads = [len(frame.people) for frame in frames], [len(d) for d in found]
    rows = np.fromiter((person for frame in frames for person in frame.people), _PERSON)
    tracks = [indices.repeat(people), times_s.repeat(people), *(rows[name] for name in Person._fields)]
    xy_m, height_m, score = (
        np.concatenate([getattr(d, name) for d in found]) for name in ("xy_m", "height_m", "score")
    )
    detections = [indices.repeat(heads), *xy_m.T, height_m, score]
    for name, schema, columns in (
        (TRACKS_FILE, TRACKS_SCHEMA, tracks),
        (DETECTIONS_FILE, DETECTIONS_SCHEMA, detections),
    ):
        with replacing(folder / f"{number}.{name}") as draft:
            arrays = [_to_arrow(column, field.type) for column, field in zip(columns, schema, strict=True)]
            pq.write_table(pa.Table.from_arrays(arrays, schema=schema), draft)


def join_parts(folder: Path, parts: int, target: Path) -> dict[int, bool]:
    """Gives each track's `static`. Only now is it known which never moved, so all of a track's rows get one flag."""
    static: dict[int, bool] = {}
    for number in range(parts):
        part = _read(folder / f"{number}.{TRACKS_FILE}")
        ids, last = np.unique(_to_numpy(part["track_id"])[::-1], return_index=True)
        static.update(
            zip(ids.tolist(), (_to_numpy(part["static"].cast("uint8"))[::-1][last] > 0).tolist(), strict=True)
        )
    static_ids = [track_id for track_id, never_moved in static.items() if never_moved]
    for name, schema in ((TRACKS_FILE, TRACKS_SCHEMA), (DETECTIONS_FILE, DETECTIONS_SCHEMA)):
        with replacing(target / name) as draft, pq.ParquetWriter(draft, schema) as writer:
            for number in range(parts):
                part = _read(folder / f"{number}.{name}")
                if name == TRACKS_FILE:
                    flags = _to_arrow(np.isin(_to_numpy(part["track_id"]), static_ids), pa.bool_())
                    part = part.set_column(schema.get_field_index("static"), "static", flags)
                writer.write_table(part)
    return static


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)


# Arrow's usual conversions import pandas, which costs a short run a fifth of its time.
def _to_arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    data = np.packbits(values, bitorder="little") if kind == pa.bool_() else np.array(values, kind.to_pandas_dtype())
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(np.from_dlpack(chunk) for chunk in column.chunks if len(chunk))])
