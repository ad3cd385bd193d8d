"""Writing a run. Rows stream to disk, and no earlier run is replaced unasked."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing
from rgbdgpu.results.run import (
    DETECTIONS_FILE,
    DETECTIONS_SCHEMA,
    INFO_FILE,
    TRACKS_FILE,
    TRACKS_SCHEMA,
    RunInfo,
    read_info,
)
from rgbdgpu.track import TrackedFrame

_FRAMES_A_GROUP = 2048
_DRAFT_FILE = "tracks.unfinished"


def is_done(folder: Path, info: RunInfo) -> bool:
    """Whether `folder` already holds this very run. Raises if it holds a finished one that differs."""
    if not (folder / INFO_FILE).exists():
        return False
    earlier = read_info(folder)
    if not earlier.finished:
        return False
    if earlier.fingerprint == info.fingerprint:
        return all((folder / name).exists() for name in (TRACKS_FILE, DETECTIONS_FILE))
    causes = {
        f"of {earlier.input}": earlier.input != info.input,
        "with other settings": earlier.config != info.config,
        "with another site or camera pose": earlier.site != info.site,
    }
    cause = next((text for text, differs in causes.items() if differs), "from before the recording or model changed")
    raise UserError(f"{folder} holds a run {cause}; choose another -o, or replace it with --overwrite")


def write_info(folder: Path, info: RunInfo) -> None:
    if folder.exists() and not (folder / INFO_FILE).exists() and any(folder.iterdir()):
        raise UserError(f"{folder} holds files and is not a run; choose another -o")
    with replacing(folder / INFO_FILE) as draft:
        draft.write_text(info.model_dump_json(indent=1) + "\n", encoding="utf-8")


def write_tables(folder: Path, frames: Iterable[TrackedFrame]) -> int:
    """Returns the number of frames."""
    count, remaining = 0, iter(frames)
    static: dict[int, bool] = {}
    with (
        pq.ParquetWriter(folder / _DRAFT_FILE, TRACKS_SCHEMA) as tracks,
        pq.ParquetWriter(folder / DETECTIONS_FILE, DETECTIONS_SCHEMA) as detections,
    ):
        while group := [_rows(frame) for frame in islice(remaining, _FRAMES_A_GROUP)]:
            people = [row for rows, _ in group for row in rows]
            static.update((row[2], row[-1]) for row in people)
            tracks.write_table(_table(list(zip(*people, strict=True)), TRACKS_SCHEMA))
            detections.write_table(_table(list(np.concatenate([heads for _, heads in group]).T), DETECTIONS_SCHEMA))
            count += len(group)
    _settle_static(folder, [track_id for track_id, never_moved in static.items() if never_moved])
    return count


def _rows(frame: TrackedFrame) -> tuple[list[tuple], np.ndarray]:
    found = frame.detections
    heads = np.column_stack([np.full(len(found), found.frame), found.xy_m, found.height_m, found.score])
    return [(frame.frame, frame.time_s, *person) for person in frame.people], heads


def _table(columns: Sequence, schema: pa.Schema) -> pa.Table:
    return pa.table(columns, names=schema.names).cast(schema, safe=False) if columns else schema.empty_table()


def _settle_static(folder: Path, static_ids: list[int]) -> None:
    """Only at the end is it known which tracks never moved; a track then has one flag in all its rows."""
    with pq.ParquetFile(folder / _DRAFT_FILE) as draft, pq.ParquetWriter(folder / TRACKS_FILE, TRACKS_SCHEMA) as final:
        for batch in draft.iter_batches():
            flags = np.isin(batch["track_id"].to_numpy(), static_ids)
            final.write_batch(batch.set_column(TRACKS_SCHEMA.get_field_index("static"), "static", pa.array(flags)))
    (folder / _DRAFT_FILE).unlink()
