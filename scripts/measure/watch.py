"""The soak of docs/batches.md: a simulated week through `track --watch`, in compressed time. It needs Linux.

One camera writes a series each day, and another single files. Each file is a few seconds of one simulated shop,
with noise of its own. The week's runs must equal those that plain `track` makes of the same files afterwards.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import psutil

from rgbdgpu import Run, UserError, analyze, load_settings
from rgbdgpu.analytics.report import report_page
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.site import Line, Site, save_site
from rgbdgpu.simulate import MkvWriter, Simulation
from scripts.measure.page import ROOT, Row, write_tables

_ZONE = ZoneInfo("Europe/Berlin")
_FIRST_DAY = datetime(2026, 10, 22, tzinfo=_ZONE)
_HOURS = {"door": (9, 11, 13, 15, 17), "till": (10, 16)}
_FRAMES, _FPS, _PATIENCE_S = 20, 5, 300
_SHOP = ("sensor=azure_kinect", "color=false", f"fps={_FPS}", "duration_s=20", "people=6", "seed=3")
_SETTINGS = ("backend=cpu", "checkpoint_s=0.05")
_EVENTS = (
    "`kill -9` in mid-run, three times",
    "the worker is killed; the recorder dies in mid-file",
    "the disk is full for three files",
    "summer time ends; an empty and a foreign file",
    "the recorder stalls in mid-file",
    "none",
    "none",
)


class Week:
    def __init__(self, work: Path) -> None:
        self.inbox, self.out, self.report = work / "inbox", work / "out", work / "report.html"
        shop = Simulation(load_settings(*(f"simulate.{own}" for own in _SHOP)).simulate, open_backend("cpu"))
        self._camera, self._random = shop.camera.replace(color=None), np.random.default_rng(0)
        self._depths = [shop.shot(index).frame.depth for index in range(len(shop))]
        lines: dict[str | int, Line] = {"door": ((-1.3, 2.6), (1.3, 2.6)), "aisle": ((0.1, 3.0), (0.1, 6.0))}
        self._sites = {name: Site(name=name, camera=shop.pose, time_zone=_ZONE, lines=lines) for name in _HOURS}
        self.inbox.mkdir()
        self.frames: dict[str, int] = {}
        self.start()

    def start(self) -> None:
        words = ["track", self.inbox, "-o", self.out, "--watch", "--report", self.report, *_SETTINGS]
        own = ["batch.workers=1", "batch.settle_s=0.5", "batch.abandon_s=20"]
        self.watch = psutil.Popen(
            [sys.executable, "-m", "rgbdgpu", *words, *own], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    @property
    def workers(self) -> list[psutil.Process]:
        found = []
        for child in self.watch.children():
            with suppress(psutil.Error):
                found += [child] if "-c" in child.cmdline() else []
        return found

    def film(self, camera: str, start: datetime, midway: Callable[[], object] = int) -> str:
        """In place, as a recorder does. Gives the run's name. `midway` may raise InterruptedError to end it."""
        name = f"door-{start:%F}" if camera == "door" else f"till-{start:%F_%H}"
        path = self.inbox / name / f"{start:%H}.mkv" if camera == "door" else self.inbox / f"{name}.mkv"
        path.parent.mkdir(exist_ok=True)
        if not (site := path.with_name("site.yaml") if camera == "door" else path.with_suffix(".site.yaml")).exists():
            save_site(site, self._sites[camera])
        first = self._random.integers(len(self._depths) - _FRAMES)
        with suppress(InterruptedError), MkvWriter(path, self._camera, start) as file:
            for index, depth in enumerate(self._depths[first : first + _FRAMES]):
                if index == _FRAMES // 2:
                    midway()
                file.write(index / _FPS, depth + (depth > 0) * self._random.integers(2, size=depth.shape, dtype="u2"))
                self.frames[name] = self.frames.get(name, 0) + 1
        return name

    def is_begun(self, name: str) -> bool:
        return (self.out / name / "unfinished").exists() or self.is_tracked(name)

    def is_tracked(self, name: str) -> bool:
        with suppress(UserError):
            info = Run(self.out / name).info
            return info.finished and info.frames_read == self.frames[name]
        return False

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            if self.watch.poll() is not None or time.monotonic() > deadline_s:
                self.watch.kill()
                raise RuntimeError(f"the watch did not get there: {self.watch.communicate()}")
            time.sleep(0.05)

    def limit_files(self, size: int) -> None:
        """Every write beyond that size fails, as on a full disk."""
        for process in (self.watch, *self.workers):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    def live_through(self, day: int) -> None:
        files = sorted((hour, camera) for camera, hours in _HOURS.items() for hour in hours)
        for number, (hour, camera) in enumerate(files):
            midway = {(1, 2): _die, (4, 2): lambda: time.sleep(5)}.get((day, number), int)
            is_full = day == 2 and number in (1, 2, 3)
            self.limit_files(0 if is_full else psutil.RLIM_INFINITY)
            name = self.film(camera, _FIRST_DAY + timedelta(days=day, hours=hour), midway)
            if (day, number) == (3, 0):
                (self.inbox / name / "10.mkv").touch()
                (self.inbox / "notes.bag").write_text("no recording")
            if (day, number) in ((0, 0), (0, 2), (0, 4), (1, 0)):
                self.wait_for(partial(self.is_begun, name))
                time.sleep(0.1 * number)
                for process in self.workers if day else [self.watch]:
                    process.kill()
                if not day:
                    self.watch.communicate()
                    self.start()
            if is_full:
                time.sleep(4)
                assert not self.is_tracked(name)
            else:
                self.wait_for(lambda: all(map(self.is_tracked, self.frames)))


def _die() -> None:
    raise InterruptedError


def soak(work: Path) -> list[Row]:
    week, rows = Week(work), list[Row]()
    try:
        for day, events in enumerate(_EVENTS):
            week.live_through(day)
            processes = (week.watch, *week.workers)
            rows.append(
                {"day": day + 1, "what goes wrong": events, "frames so far": sum(week.frames.values())}
                | {"MB: watch, worker": ", ".join(f"{own.memory_info().rss / 1e6:.0f}" for own in processes)}
                | {"open files: watch, worker": ", ".join(str(own.num_fds()) for own in processes)}
            )
            print(rows[-1], flush=True)
        page = report_page(analyze(week.out))
        week.wait_for(lambda: week.report.exists() and week.report.read_text("utf-8") == page)
    finally:
        week.watch.terminate()
    print(*(text.decode() for text in week.watch.communicate()))
    recordings = [*week.inbox.glob("door-*"), *week.inbox.glob("till-*.mkv")]
    subprocess.run(
        [sys.executable, "-m", "rgbdgpu", "track", *recordings, "-o", work / "plain", "batch.workers=1", "backend=cpu"],
        check=True,
    )
    for name in week.frames:
        watched, plain = Run(week.out / name), Run(work / "plain" / name)
        pd.testing.assert_frame_equal(watched.tracks(), plain.tracks(), check_exact=True)
        assert watched.info.gaps == plain.info.gaps, name
    print(f"{len(week.frames)} runs equal those of plain track; {len(analyze(week.out).table('crossings'))} crossings")
    return rows


if __name__ == "__main__":
    write_tables(ROOT / "docs" / "batches.md", {"soak": soak}, __doc__)
