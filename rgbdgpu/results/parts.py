"""A table that lies in several Parquet files, in the order of its frames."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.files import replacing

_ROWS_A_PIECE = 65_536
_MOST_OPEN_PARTS = 6


class Parts:
    def __init__(self, paths: Sequence[Path | pa.Buffer], schema: pa.Schema, frames: float = math.inf) -> None:
        """Only the first `frames` frames count."""
        self._paths, self._schema, self._frames = paths, schema, frames

    @cached_property
    def static(self) -> dict[int, bool]:
        """Of each track. Only its last row knows whether it ever moved."""
        static: dict[int, bool] = {}
        for part in self._read(["frame", "track_id", "static"]) if "static" in self._schema.names else ():
            ids, last = np.unique(_to_numpy(part["track_id"])[::-1], return_index=True)
            flags = _to_numpy(part["static"].cast("uint8"))[::-1][last] > 0
            static.update(zip(ids.tolist(), flags.tolist(), strict=True))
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


def parts_in(table: Path) -> list[Path | pa.Buffer]:
    """A table is one file, or a folder of them. The last few may yet be written again, so they are read now."""
    if not table.is_dir():
        return [table]
    paths = sorted(table.glob("[0-9]*.parquet"))
    return [*paths[:-_MOST_OPEN_PARTS], *(pa.py_buffer(path.read_bytes()) for path in paths[-_MOST_OPEN_PARTS:])]


# Arrow's usual conversions import pandas, which costs a short run a fifth of its time.
def to_arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    data = np.packbits(values, bitorder="little") if kind == pa.bool_() else np.array(values, kind.to_pandas_dtype())
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(np.from_dlpack(chunk) for chunk in column.chunks if len(chunk))])
