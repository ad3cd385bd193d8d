"""A live run on disk. After every save it can be read as it is, so a crash needs neither camera nor checkpoint."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from rgbdgpu.errors import UserError
from rgbdgpu.live.growing import GrowingTable, finished
from rgbdgpu.results import store
from rgbdgpu.results.run import INFO_FILE, SCHEMAS, Run, RunInfo
from rgbdgpu.results.tables import rows_of
from rgbdgpu.sources import refuse_inside_recording
from rgbdgpu.track import TrackedFrame

T = TypeVar("T")


class Recorder:
    """It makes a new folder, and writes on a thread of its own, so that no frame waits for the disk."""

    def __init__(self, folder: Path, info: RunInfo) -> None:
        self.folder = _new_folder(folder)
        self._tables = {t: GrowingTable(self.folder / t, SCHEMAS[t], rows) for t, rows in rows_of([]).items()}
        self._static: dict[int, bool] = {}
        self._final_frames = 0
        self._writer, self._claim = ThreadPoolExecutor(1, "recorder"), ExitStack()
        self._saving = self._submit(self._start, info)

    def is_ready(self) -> bool:
        """Whether the last save is done. If it failed, this raises its error."""
        if self._saving.done():
            self._saving.result()
        return self._saving.done()

    def save(self, info: RunInfo, final: Sequence[TrackedFrame], provisional: Sequence[TrackedFrame]) -> None:
        """`final` follows on from the last save's. `provisional` are all the frames after it, as they seem now."""
        self._saving = self._submit(self._save, info, final, provisional)

    def finish(self, info: RunInfo, final: Sequence[TrackedFrame]) -> Future[Run | None]:
        finishing = self._submit(self._finish, info, final)
        self._writer.shutdown(wait=False)
        return finishing

    def _submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        def explained() -> T:
            try:
                return work(*arguments)
            except OSError as error:
                raise UserError(
                    f"{self.folder}: cannot be written ({error.strerror or error}), so tracking has stopped. "
                    "What was saved can be read; make room or choose another -o, and start again"
                ) from None

        return self._writer.submit(explained)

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
            return finished(self.folder)


def check_out(out: Path) -> None:
    """A run within a run would be missing from a report over the folder that holds them."""
    refuse_inside_recording(out)
    if (out / INFO_FILE).exists():
        raise UserError(f"{out} is a run; give -o the folder that holds the runs, {out.absolute().parent}")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; give -o a folder")


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    folder, others = wanted, (wanted.with_name(f"{wanted.name}-{number}") for number in count(2))
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = next(others)
