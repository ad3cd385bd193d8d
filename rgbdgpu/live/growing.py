"""A live run's tables: folders of parts while it goes, and one file each once it has ended or crashed."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from rgbdgpu.errors import UserError
from rgbdgpu.results import store
from rgbdgpu.results.parts import Parts, parts_in
from rgbdgpu.results.run import SCHEMAS, TRACKS_FILE, Run, read_info
from rgbdgpu.results.tables import write_rows

_FRAMES_A_PART = 1000


class GrowingTable:
    """Each part is written again and again until all of its frames are final."""

    def __init__(self, folder: Path, schema: pa.Schema, no_rows: np.ndarray) -> None:
        self._folder, self._schema, self._final = folder, schema, no_rows
        self._on_disk: dict[int, bytes | None] = {0: None}

    def add(self, final: np.ndarray) -> None:
        self._final = np.concatenate([self._final, final])

    def write(self, provisional: np.ndarray, final_frames: int) -> None:
        rows = np.concatenate([self._final, provisional])
        numbers, first_open = rows["frame"] // _FRAMES_A_PART, final_frames // _FRAMES_A_PART
        for number in sorted({*self._on_disk, *np.unique(numbers).tolist()}):
            if (part := rows[numbers == number]).tobytes() != self._on_disk.get(number):
                write_rows(self._folder / f"{number:08}.parquet", part, self._schema)
                self._on_disk[number] = part.tobytes()
        self._on_disk = {number: held for number, held in self._on_disk.items() if number >= first_open}
        self._final = self._final[self._final["frame"] >= first_open * _FRAMES_A_PART]


def recover(out: Path) -> Iterator[Run]:
    """Finish the live runs that a crash left in `out`. One that cannot be finished stays as it is."""
    for folder in sorted(work.parent for work in out.glob(f"*/{store.WORK_FOLDER}")):
        with suppress(UserError, OSError, pa.ArrowInvalid):
            if read_info(folder).live:
                with store.claimed(folder):
                    run = finished(folder)
                yield from filter(None, [run])


def finished(folder: Path) -> Run | None:
    """Each folder of parts becomes one file, in steps that can be taken up again. A run of no time is removed."""
    info, work = read_info(folder), folder / store.WORK_FOLDER
    if not info.duration_s:
        shutil.rmtree(folder)
        return None
    for name, schema in SCHEMAS.items():
        if (table := folder / name).is_dir():
            (parts := Parts(parts_in(table), schema, info.frames)).join(work / name)
            if name == TRACKS_FILE:
                store.write_info(folder, info := info.counting(parts.static))
            table.rename(work / f"parts.{name}")
        if not table.exists():
            (work / name).rename(table)
    store.write_info(folder, info.replace(finished=True))
    store.tidy(folder)
    return Run(folder)
