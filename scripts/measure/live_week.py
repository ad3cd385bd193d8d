"""Run `rgbdgpu live` through a simulated week, and write its table in docs/unattended.md. It takes about 6 minutes."""

import json
import os
import resource
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread
from typing import Any
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener
from zoneinfo import ZoneInfo

import psutil

from rgbdgpu import analyze
from rgbdgpu.analytics.analysis import Analysis
from rgbdgpu.cli import main as command
from rgbdgpu.compute import open_backend
from rgbdgpu.page.server import Page
from scripts.measure.page import ROOT, Row, write_tables
from tests.live import stand_in
from tests.live.broker import Broker, free_port

_FIRST_DAY = datetime(2024, 10, 24, tzinfo=ZoneInfo("Europe/Lisbon"))
_HOURS, _FRAMES, _CLOSING_FRAMES, _PERIOD_S = (9, 12, 15, 18), 1500, 60, 0.2
_SITE = (
    "lines: {a: [[-3, 3], [3, 3]], b: [[-3, 4.5], [3, 4.5]], c: [[0, 2], [0, 6]]}\n"
    "zones: {left: [[-3, 2], [0, 2], [0, 6], [-3, 6]]}\ntime_zone: Europe/Lisbon\n"
)
_SETTINGS = (
    *("backend=cpu", "live.depth_mode=nfov_2x2binned", "live.color=none", "detector.points.spacing_mrad=16"),
    *(
        "live.fps=5",
        "live.stall_s=30",
        "live.retry_s=0.02",
        "live.max_retry_s=0.1",
        "live.save_s=20",
        "mqtt.counts_s=10",
    ),
)
_TROUBLES = (
    ["kill -9"],
    ["broker stops", "kill -9", "full disk"],
    ["broker returns"],
    ["summer time ends"],
    ["clock set back"],
    ["broker stops"],
    ["clock set forward", "broker returns"],
)
_SPAWN = get_context("spawn")


class Shop:
    """The supervisor's side: a process that runs the whole command, and is started again whenever it has ended."""

    def __init__(self, footage: Path, out: Path, broker: Broker) -> None:
        self.port, self.starts = free_port(), 0
        self.ahead_s = _SPAWN.Array("d", [0, _FIRST_DAY.timestamp() - time.time()], lock=False)
        """What the process adds to both of its clocks, and what it adds to the wall clock alone."""
        words = ["live", "-o", str(out), "--jsonl", *_SETTINGS, f"page.port={self.port}", f"mqtt.broker={broker.url}"]
        self._arguments = footage, words, self.ahead_s

    def start(self, is_full: bool = False) -> None:
        self._pipe, far_end = _SPAWN.Pipe()
        self.process = _SPAWN.Process(target=_tracker, args=(*self._arguments, far_end, is_full), daemon=True)
        self.process.start()
        self.starts += 1
        far_end.close()

    def wait_until(self, at: datetime) -> None:
        """The camera is unplugged meanwhile. It takes no time."""
        self.ahead_s[0] += max(at.timestamp() - time.time() - sum(self.ahead_s), 0)

    def film(self, meanwhile: Callable[[], object] = int, closes: bool = False) -> bool:
        """Whether the process has lived through it."""
        self._pipe.send(closes)
        try:
            self._pipe.recv()
            meanwhile()
            self._pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
        return self.process.is_alive()

    def fill_disk(self) -> None:
        resource.prlimit(self.process.pid or 0, resource.RLIMIT_FSIZE, (0, 0))

    def set_clock(self, by_s: float) -> None:
        self.ahead_s[1] += by_s

    def on_page(self) -> Counter[tuple[str, str]]:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.port}/api/state") as answer:
            lines = json.load(answer)["counts"]["lines"]
        return Counter({(line["name"], way): line[way] for line in lines for way in ("in", "out")})


def _tracker(footage: Path, words: list[str], ahead_s: Any, pipe: Any, is_full: bool) -> None:
    """The camera sends a frame as soon as the last is shown, and each moves the clocks on by a whole period."""
    camera, show, monotonic, wall = stand_in.Camera(footage, interval_s=0.2), Page.show, time.monotonic, time.time
    busy, empty = camera.depths, camera.depths.max(axis=0)[None]
    left, closes, shown_s, is_off = _FRAMES, False, monotonic(), Event()

    def drive(page: Page, frame: Any, *rest: Any) -> None:
        nonlocal left, shown_s
        show(page, frame, *rest)
        if frame is None and left <= 0:
            is_off.set()
        elif frame:
            ahead_s[0] += max(_PERIOD_S - (monotonic() - shown_s), 0)
            left, shown_s = left - 1, monotonic()
            camera.depths, camera.plugged = empty if closes and left < _CLOSING_FRAMES else busy, left > 0
            if left == _FRAMES // 2:
                pipe.send("half")
            camera.hurry.release()

    def obey() -> None:
        nonlocal left, closes
        while True:
            is_off.wait()
            pipe.send("done")
            closes, left = pipe.recv(), _FRAMES
            is_off.clear()
            camera.plugged = True

    if is_full:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    closes = pipe.recv()
    Thread(target=obey, daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    clocks: dict[str, Any] = {"monotonic": lambda: monotonic() + ahead_s[0], "time": lambda: wall() + sum(ahead_s)}
    with patch.dict(sys.modules, pyk4a=stand_in.sdk(camera)), patch.object(Page, "show", drive):  # noqa: SIM117
        with patch.multiple(time, **clocks):
            sys.exit(command(words))


def _suffer(trouble: str, shop: Shop, broker: Broker, closes: bool) -> None:
    """In the middle of one spell of filming."""
    doings: dict[str, Callable[[], object]] = {
        "kill -9": lambda: shop.process.kill(),
        "full disk": shop.fill_disk,
        "broker stops": broker.kill,
        "broker returns": broker.start,
        "clock set back": lambda: shop.set_clock(-100),
        "clock set forward": lambda: shop.set_clock(600),
    }
    if not shop.film(doings.get(trouble, int), closes):
        assert trouble in ("kill -9", "full disk"), "it has ended for no reason"
        if trouble == "full disk":
            shop.start(is_full=True)
            assert not shop.film() and shop.process.exitcode == 1
        shop.start()
        assert shop.film()


def week(work: Path) -> list[Row]:
    scene = ("seed=1002", "fps=5", "people=4", "duration_s=20")
    footage, out = stand_in.film(work / "footage.npz", open_backend("cpu"), *scene), work / "out"
    out.mkdir()
    (out / "site.yaml").write_text(_SITE)
    rows, on_page = list[dict[str, object]](), {}
    with Broker(work) as broker:
        shop = Shop(footage, out, broker)
        for number, troubles in enumerate(_TROUBLES):
            day = _FIRST_DAY + timedelta(days=number)
            for hour, trouble in zip(_HOURS, [*troubles, *[""] * len(_HOURS)], strict=False):
                shop.wait_until(day.replace(hour=hour))
                if not shop.starts:
                    shop.start()
                _suffer(trouble, shop, broker, hour == _HOURS[-1])
            process, on_page[f"{day:%F}"] = psutil.Process(shop.process.pid), shop.on_page()
            used = {"memory, MB": f"{process.memory_info().rss / 1e6:.0f}", "open files": process.num_fds()}
            rows.append({"day": number + 1, "what happens": ", ".join(troubles), "starts so far": shop.starts, **used})
            print(rows[-1], file=sys.stderr)
            shop.wait_until(day + timedelta(days=1, seconds=2))
            time.sleep(1.5)
        time.sleep(15)  # The longest wait between two tries to reach the broker is 10 s.
        os.kill(shop.process.pid or 0, signal.SIGTERM)
        shop.process.join()
        time.sleep(1)
        events = broker.unique("crossings")
    analysis = analyze(out)
    return [
        row | _compared(date, own, events, analysis) for row, (date, own) in zip(rows, on_page.items(), strict=True)
    ]


def _compared(date: str, on_page: Counter[tuple[str, str]], events: list[Any], analysis: Analysis) -> dict[str, object]:
    """It fails unless the three agree on each line and direction, apart from events in time that no run holds."""
    keys = ["run", "line", "direction", "track_id"]
    crossings, runs = analysis.table("crossings"), analysis.table("runs").set_index("run")
    crossings = crossings[[f"{at:%F}" == date for at in crossings["time"]]]
    told = [event for event in events if event["time"].startswith(date)]
    stored = Counter(crossings[keys].itertuples(index=False, name=None))
    sent = Counter(tuple(event[key] for key in keys) for event in told)
    extra = [event for event in told if tuple(event[key] for key in keys) in sent - stored]
    unsaved = sum(event["time_s"] > runs["duration_s"][event["run"]] - 3 for event in extra)
    assert on_page == Counter(crossings[["line", "direction"]].itertuples(index=False, name=None))
    assert not stored - sent and (sent - stored).total() <= unsaved, (date, stored - sent, extra)
    counts = {"report": len(crossings), "page": on_page.total(), "events": len(told)}
    return {**counts, "events after the last save": (sent - stored).total()}


if __name__ == "__main__":
    write_tables(ROOT / "docs" / "unattended.md", {"week": week}, __doc__)
