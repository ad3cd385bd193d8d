"""A table that lies in several Parquet files, in the order of its frames."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.core.files import replacing

_ROWS_A_PIECE = 65_536
_MOST_OPEN_PARTS = 6
_ROWS_A_PART = 8192


class Parts:
    def __init__(self, paths: Sequence[Path | pa.Buffer], schema: pa.Schema, frames: float = math.inf) -> None:
        """Only the first `frames` frames count."""
        self._paths, self._schema, self._frames = paths, schema, frames

    @cached_property
    def static(self) -> dict[int, bool]:
        """Of each track. Only its last row knows whether it ever moved."""
        static: dict[int, bool] = {}
        for part in self._read(["frame", "track_id", "static"]) if "static" in self._schema.names else ():
            static |= latest_static(_to_numpy(part["track_id"]), _flags(part["static"]))
        return static

    def __iter__(self) -> Iterator[pa.Table]:
        """In pieces of a good size, with one `static` for all the rows of a track."""
        static_ids = [track_id for track_id, never_moved in self.static.items() if never_moved]
        gathered, rows = [], 0
        for part in self._read():
            if self.static:
                flags = to_arrow(np.isin(_to_numpy(part["track_id"]), static_ids), pa.bool_())
                part = part.set_column(self._schema.get_field_index("static"), "static", flags)
            gathered.append(part)
            if (rows := rows + len(part)) >= _ROWS_A_PIECE:
                yield pa.concat_tables(gathered)
                gathered, rows = [], 0
        if rows:
            yield pa.concat_tables(gathered)

    def join(self, path: Path) -> None:
        with replacing(path) as draft, pq.ParquetWriter(draft, self._schema) as writer:
            for piece in self:
                writer.write_table(piece)

    def _read(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for path in self._paths:
            with pq.ParquetFile(path) as file:
                for batch in file.iter_batches(_ROWS_A_PIECE, columns=columns, use_threads=False):
                    part = pa.Table.from_batches([batch])
                    yield part.slice(0, int(np.count_nonzero(_to_numpy(part["frame"]) < self._frames)))


class GrowingTable:
    """A folder of parts, each named for its first frame. A part is written again until all its frames are final."""

    def __init__(self, folder: Path, schema: pa.Schema, first_frame: int) -> None:
        self._folder, self._schema, self._final = folder, schema, np.zeros(0, record_type(schema))
        self._open: dict[int, bytes | None] = {first_frame: None}
        """What each part holds on disk."""

    def write(self, final: np.ndarray, provisional: np.ndarray, final_frames: int, frames: int) -> None:
        """`final` follows on from the last call's, and `provisional` takes the place of that call's."""
        rows, firsts = np.concatenate([self._final, final, provisional]), list(self._open)
        for first, part in zip(firsts, np.split(rows, rows["frame"].searchsorted(firsts[1:])), strict=True):
            if (held := part.tobytes()) != self._open[first]:
                with replacing(part_file(self._folder, first)) as draft:
                    columns = [to_arrow(part[field.name], field.type) for field in self._schema]
                    table = pa.Table.from_arrays(columns, schema=self._schema)
                    pq.write_table(table, draft, use_dictionary=False, write_statistics=False)
                self._open[first] = held
        if len(part) >= _ROWS_A_PART:
            self._open[frames] = None
        first_open = max(first for first in self._open if first <= final_frames)
        self._open = {first: held for first, held in self._open.items() if first >= first_open}
        self._final = rows[rows["frame"].searchsorted(first_open) : len(rows) - len(provisional)].copy()


def part_file(table: Path, first_frame: int) -> Path:
    return table / f"{first_frame:012}.parquet"


def cut_back(table: Path, schema: pa.Schema, frames: int) -> int:
    """Keep only the rows of the first `frames` frames in a folder of parts. Gives their number."""
    paths = _part_files(table)
    while paths and int(paths[-1].stem) >= frames:
        paths.pop().unlink()
    if paths:
        Parts(paths[-1:], schema, frames).join(paths[-1])
    return sum(pq.read_metadata(path).num_rows for path in paths)


def latest_static(track_ids: np.ndarray, static: np.ndarray) -> dict[int, bool]:
    """Each track's flag in its last row."""
    ids, last = np.unique(track_ids[::-1], return_index=True)
    return dict(zip(ids.tolist(), static[::-1][last].tolist(), strict=True))


def record_type(schema: pa.Schema) -> np.dtype:
    return np.dtype([(field.name, field.type.to_pandas_dtype()) for field in schema])


def parts_in(table: Path) -> list[Path | pa.Buffer]:
    """A table is one file, or a folder of them. The last few may yet be written again, so they are read now."""
    if not table.is_dir():
        return [table]
    paths = _part_files(table)
    return [*paths[:-_MOST_OPEN_PARTS], *(pa.py_buffer(path.read_bytes()) for path in paths[-_MOST_OPEN_PARTS:])]


def _part_files(table: Path) -> list[Path]:
    return sorted(path for path in table.glob("*.parquet") if path.stem.isdigit())


# Arrow's usual conversions import pandas, which costs a short run a fifth of its time.
def to_arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    data = np.packbits(values, bitorder="little") if kind == pa.bool_() else np.array(values, kind.to_pandas_dtype())
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(np.from_dlpack(chunk) for chunk in column.chunks if len(chunk))])


def _flags(column: pa.ChunkedArray) -> np.ndarray:
    flags = column.combine_chunks()
    bits = np.unpackbits(np.frombuffer(flags.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[flags.offset : flags.offset + len(flags)].view(bool)
