"""Measure `rgbdgpu live`, and write the tables of docs/live.md.

`latency` needs idle cores, and takes about 3 minutes. `soak` takes about 15, busy or not.
"""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from rgbdgpu import Run
from rgbdgpu.cli import main as command
from rgbdgpu.compute import open_backend
from rgbdgpu.page.server import Page
from rgbdgpu.results.run import TRACKS_FILE
from scripts.measure.footage import simulated
from scripts.measure.page import ROOT, Row, write_table, write_tables
from tests.live import stand_in

PAGE = ROOT / "docs" / "live.md"
_SHOP = ("seed=1002", "fps=30", "people=8")
_REPLAYS = {
    "640x480 PNG and JPEG": ("shop", "duration_s=60"),
    "Kinect MKV: 640x576 and 720p": ("shop.mkv", "duration_s=20", "sensor=azure_kinect"),
}
_SOAK_FRAMES, _FRAMES_A_CONNECTION, _FRAMES_WITH_COLOR = 500_000, 1000, 100
_SOAK_SETTINGS = (
    *("backend=cpu", "page.port=0", "live.depth_mode=nfov_2x2binned", "detector.points.spacing_mrad=16"),
    *("live.stall_s=0.2", "live.retry_s=0.01", "live.save_s=0.25", "live.survey_s=1"),
)


def latency(work: Path) -> list[Row]:
    rows: list[Row] = []
    for label, (name, *overrides) in _REPLAYS.items():
        recording, out = simulated(work / name, *_SHOP, *overrides), work / f"runs-{name}"
        words = ["live", "-o", str(out), "--replay", str(recording), "--jsonl", "backend=cpu", "page.port=0"]
        output = subprocess.run([sys.executable, "-m", "rgbdgpu", *words], stdout=subprocess.PIPE, check=True).stdout
        lines, info = [json.loads(line) for line in output.splitlines()], Run(out / "shop").info
        shares = np.percentile([line["latency_ms"] for line in lines], [50, 99, 100])
        rows.append(
            {
                "recording": label,
                "frames": info.frames,
                "people a frame": f"{np.mean([len(line['people']) for line in lines]):.1f}",
                "dropped": info.frames - info.frames_read,
                **{f"{name}, ms": f"{ms:.1f}" for name, ms in zip(("median", "99%", "worst"), shares, strict=True)},
                "99% over the 33 ms limit": f"{shares[1] / 33:.2f}",
            }
        )
    return rows


def soak(work: Path) -> list[Row]:
    footage = stand_in.film(work / "footage.npz", open_backend("cpu"), *_SHOP, "people=4", "duration_s=10")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        rows = pool.submit(_soaked, footage, work / "soak").result()
    runs = [Run(info.parent) for info in work.glob("soak/*/run.json")]
    stored = {
        "frames tracked": sum(run.info.frames_read for run in runs),
        "dropped": sum(run.info.frames_dropped for run in runs),
        "outages": sum(gap.events for run in runs for gap in run.info.gaps if gap.kind == "outage"),
        "tracks": sum(run.info.moving_tracks + run.info.static_tracks for run in runs),
        "track rows": sum(len(part) for run in runs for part in run.parts(TRACKS_FILE)),
        "run.json, kB": sum((run.path / "run.json").stat().st_size for run in runs) // 1000,
    }
    write_table(PAGE, "soak-run", [{name: f"{count:,}" for name, count in stored.items()}])
    return rows


def _soaked(footage: Path, out: Path) -> list[Row]:
    """The whole command, with its page and its stream. The camera sends a frame as soon as the last is shown."""
    camera, process, show = stand_in.Camera(footage, interval_s=0.1), psutil.Process(), Page.show
    marks, shown, rows = (_SOAK_FRAMES // 50, *range(0, _SOAK_FRAMES + 1, _SOAK_FRAMES // 5)), 0, list[Row]()

    def drive(page: Page, frame: Any, *rest: Any) -> None:
        nonlocal shown
        show(page, frame, *rest)
        if frame is None:
            camera.plugged = True
            return
        shown += 1
        connection, step = divmod(shown, _FRAMES_A_CONNECTION)
        camera.has_color = step < _FRAMES_WITH_COLOR
        if shown in marks:
            memory = {"memory, MB": f"{process.memory_info().rss / 1e6:.1f}", "open files": process.num_fds()}
            rows.append({"frames": f"{shown:,}", "connections": camera.connections, **memory})
            print(rows[-1], file=sys.stderr)
        if shown == _SOAK_FRAMES:
            signal.raise_signal(signal.SIGTERM)
        elif step == 0:
            camera.plugged, camera.stalled = connection % 2 == 0, connection % 2 == 0
        camera.hurry.release()

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with patch.dict(sys.modules, pyk4a=stand_in.sdk(camera)), patch.object(Page, "show", drive):
        if command(["live", "-o", str(out), "--jsonl", *_SOAK_SETTINGS]):
            raise RuntimeError("the soak failed")
    return rows


if __name__ == "__main__":
    write_tables(PAGE, {"latency": latency, "soak": soak}, __doc__)
