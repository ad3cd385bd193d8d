"""The one writer of runs. After every save a run can be read as it is, whether it is still going or has crashed."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa

from rgbdgpu.core.blocks import DetectionBlock, TrackBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Person
from rgbdgpu.core.gaps import Gap, in_order
from rgbdgpu.core.timeline import SavePoint, Step, Timeline
from rgbdgpu.results import store
from rgbdgpu.results.parts import GrowingTable, Parts, cut_back, latest_static, part_file, parts_in, record_type
from rgbdgpu.results.run import DETECTIONS_FILE, INFO_FILE, SCHEMAS, TRACKS_FILE, Run, RunInfo, read_info

T = TypeVar("T")
_TRACK, _DETECTION = record_type(SCHEMAS[TRACKS_FILE]), record_type(SCHEMAS[DETECTIONS_FILE])


class RunWriter:
    """Writes into a folder that has been claimed. It works on a thread of its own, so no frame waits for the disk."""

    def __init__(
        self,
        folder: Path,
        info: RunInfo,
        resumed: Timeline | None = None,
        checkpoint: store.CheckpointFile | None = None,
    ) -> None:
        """The folder's rows are kept as far as `resumed` has them. Each save's checkpoint goes to `checkpoint`."""
        self.folder, self._checkpoint = folder, checkpoint
        self.info = info
        """Before the first frame. A live run changes its site here."""
        self._found: list[DetectionBlock] = []
        self._tracked: list[TrackBlock] = []
        self._thread, self._last = ThreadPoolExecutor(1, "writer"), Future[Any]()
        self._last.set_result(None)
        self._submit(self._open, info, resumed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()

    def write(self, step: Step) -> None:
        """A live run passes over a save while the disk is busy with the last. Any other run waits for it."""
        if len(step.found):
            self._found.append(step.found.without_appearance())
        if len(step.tracked):
            self._tracked.append(step.tracked)
        if step.save is None:
            return
        if self._last.done() or not self.info.live:
            self._last.result()
        elif not step.is_last:
            return
        self._submit(self._save, self.info, step.save, self._found, self._tracked)
        self._found, self._tracked = [], []

    def finish(self, withdrawn: Gap | None = None) -> Future[Run | None]:
        """With what the last save holds. `withdrawn` takes the place of the run's last frames, one for each event."""
        return self._submit(self._finish, self.info, withdrawn)

    def leave_unfinished(self) -> Future[None]:
        """For a recording that is still being written."""
        return self._submit(self._mark_growing)

    def _submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        """Nothing more is written after a failure."""

        def after(before: Future[Any]) -> T:
            before.result()
            return work(*arguments)

        self._last = self._thread.submit(after, self._last)
        return self._last

    def _open(self, info: RunInfo, resumed: Timeline | None) -> None:
        folder, kept = self.folder, resumed or Timeline()
        if resumed is None:
            store.forget_checkpoints(folder)
        store.write_info(folder, info.replace(frames=0))
        self._tracks = self._reopened(TRACKS_FILE, kept.final_frames, kept.track_rows)
        self._detections = self._reopened(DETECTIONS_FILE, kept.frames, kept.detection_rows)
        self._static = Parts(parts_in(folder / TRACKS_FILE), SCHEMAS[TRACKS_FILE]).static

    def _reopened(self, name: str, frames: int, rows: int) -> GrowingTable:
        """As a folder of parts, whichever step of `finished` the table has reached."""
        table, joined = self.folder / name, self.folder / store.WORK_FOLDER / name
        if table.is_file():
            table.replace(joined)
        table.mkdir(exist_ok=True)
        if joined.exists() and not parts_in(table):
            joined.rename(part_file(table, 0))
        store.remove(joined.with_name(f"parts.{name}"))
        with suppress(pa.ArrowInvalid):
            if cut_back(table, SCHEMAS[name], frames) == rows:
                return GrowingTable(table, SCHEMAS[name], frames)
        raise store.NeedsOverwrite(f"{table}: damaged, so the run cannot go on; start it again with --overwrite")

    def _save(self, info: RunInfo, save: SavePoint, found: list[DetectionBlock], tracked: list[TrackBlock]) -> None:
        timeline, final, provisional = save.timeline, _track_rows(tracked), _track_rows([save.provisional])
        self._tracks.write(final, provisional, timeline.final_frames, timeline.frames)
        self._detections.write(_detection_rows(found), _detection_rows([]), timeline.frames, timeline.frames)
        self._static |= latest_static(final["track_id"], final["static"])
        static = self._static | latest_static(provisional["track_id"], provisional["static"])
        store.write_info(self.folder, info.so_far(timeline).counting(static))
        if self._checkpoint:
            self._checkpoint.write(save.checkpoint.model_dump_json().encode())

    def _finish(self, info: RunInfo, withdrawn: Gap | None) -> Run | None:
        if withdrawn:
            info = read_info(self.folder)
            rest = {"frames": withdrawn.frame, "frames_read": info.frames_read - withdrawn.events}
            earlier = [gap for gap in info.gaps if gap.frame < withdrawn.frame or gap.time_s < withdrawn.time_s]
            store.write_info(self.folder, info.replace(**rest, gaps=in_order([*earlier, withdrawn])))
        return finished(self.folder, info.frames)

    def _mark_growing(self) -> None:
        """A series goes on from its checkpoint. Any other recording is tracked anew, as its start may yet change."""
        store.write_info(self.folder, read_info(self.folder).replace(growing=True))
        if not self.info.source_extent:
            store.forget_checkpoints(self.folder)


def finished(folder: Path, least_frames: int = 0) -> Run | None:
    """Each folder of parts becomes one file, in steps that can be taken up again. A live run of no time is removed."""
    info, work = read_info(folder), folder / store.WORK_FOLDER
    if info.live and not info.duration_s:
        store.remove(folder)
        return None
    for name, schema in SCHEMAS.items():
        if (table := folder / name).is_dir():
            (parts := Parts(parts_in(table), schema, info.frames)).join(work / name)
            if name == TRACKS_FILE:
                store.write_info(folder, info := info.counting(parts.static))
            table.rename(work / f"parts.{name}")
        if not table.exists():
            (work / name).rename(table)
    store.write_info(folder, info.replace(finished=True, frames=max(info.frames, least_frames)))
    store.tidy(folder)
    return Run(folder)


def recover(out: Path) -> Iterator[Run]:
    """Finish the live runs that a crash left in `out`. One that cannot be finished stays as it is."""
    for folder in sorted(work.parent for work in out.glob(f"*/{store.WORK_FOLDER}")):
        with suppress(UserError, OSError, pa.ArrowInvalid):
            if not (folder / INFO_FILE).exists():  # It failed before its first save, and would be taken for damaged.
                with store.claimed(folder):
                    store.remove(folder)
            elif (info := read_info(folder)).finished:
                store.tidy_if_idle(folder)
            elif info.live:
                with store.claimed(folder):
                    run = finished(folder)
                yield from filter(None, [run])


def _track_rows(blocks: list[TrackBlock]) -> np.ndarray:
    tracked = TrackBlock.join(blocks)
    rows = np.empty(len(tracked.people), _TRACK)
    rows["frame"], rows["time_s"] = tracked.frame.repeat(tracked.counts), tracked.time_s.repeat(tracked.counts)
    for name in Person._fields:
        rows[name] = tracked.people[name]
    return rows


def _detection_rows(blocks: list[DetectionBlock]) -> np.ndarray:
    found = DetectionBlock.join(blocks)
    rows = np.empty(len(found.score), _DETECTION)
    rows["frame"], rows["height_m"], rows["score"] = found.frame.repeat(found.counts), found.height_m, found.score
    rows["x_m"], rows["y_m"] = found.xy_m.T
    return rows
