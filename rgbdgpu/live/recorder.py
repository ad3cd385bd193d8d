"""A live run on disk. After every save it can be read as it is, so a crash needs neither camera nor checkpoint."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from rgbdgpu.errors import UserError
from rgbdgpu.results import store
from rgbdgpu.results.parts import Parts, parts_in
from rgbdgpu.results.run import SCHEMAS, TRACKS_FILE, Run, RunInfo, read_info
from rgbdgpu.results.tables import rows_of, write_rows
from rgbdgpu.track import TrackedFrame

_FRAMES_A_PART = 1000


class GrowingTable:
    """A folder of parts. Each is written again and again until all of its frames are final."""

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


class Recorder:
    """It makes a new folder, and writes on a thread of its own, so that no frame waits for the disk."""

    def __init__(self, folder: Path, info: RunInfo) -> None:
        self.folder = _new_folder(folder)
        self._tables = {t: GrowingTable(self.folder / t, SCHEMAS[t], rows) for t, rows in rows_of([]).items()}
        self._static: dict[int, bool] = {}
        self._final_frames = 0
        self._writer, self._claim = ThreadPoolExecutor(1, "recorder"), ExitStack()
        self._saving = self._writer.submit(self._start, info)

    def is_ready(self) -> bool:
        """Whether the last save is done. If it failed, this raises its error."""
        if self._saving.done():
            self._saving.result()
        return self._saving.done()

    def save(self, info: RunInfo, final: Sequence[TrackedFrame], provisional: Sequence[TrackedFrame]) -> None:
        """`final` follows on from the last save's. `provisional` are all the frames after it, as they seem now."""
        self._saving = self._writer.submit(self._save, info, final, provisional)

    def finish(self, info: RunInfo, final: Sequence[TrackedFrame]) -> Future[Run | None]:
        finishing = self._writer.submit(self._finish, info, final)
        self._writer.shutdown(wait=False)
        return finishing

    def _start(self, info: RunInfo) -> None:
        self._claim.enter_context(store.claimed(self.folder))
        store.write_info(self.folder, info)
        self._save(info, [], [])

    def _save(self, info: RunInfo, final: Sequence[TrackedFrame], provisional: Sequence[TrackedFrame]) -> None:
        self._final_frames = final[-1].frame + 1 if final else self._final_frames
        self._static.update({p.track_id: p.static for frame in (*final, *provisional) for p in frame.people})
        for name, rows in rows_of(final).items():
            self._tables[name].add(rows)
        for name, rows in rows_of(provisional).items():
            self._tables[name].write(rows, self._final_frames)
        store.write_info(self.folder, info.counting(self._static))

    def _finish(self, info: RunInfo, final: Sequence[TrackedFrame]) -> Run | None:
        with self._claim:
            self._save(info, final, [])
            return _finished(self.folder)


def recover(out: Path) -> Iterator[Run]:
    """Finish the live runs that a crash left in `out`. One that cannot be finished stays as it is."""
    for folder in sorted(work.parent for work in out.glob(f"*/{store.WORK_FOLDER}")):
        with suppress(UserError, OSError, pa.ArrowInvalid):
            if read_info(folder).live:
                with store.claimed(folder):
                    run = _finished(folder)
                yield from filter(None, [run])


def _finished(folder: Path) -> Run | None:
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


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    folder, others = wanted, (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = next(others)
