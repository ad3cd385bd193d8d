"""Runs whose tracks are made up, not filmed: any number of rows in a few seconds."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.core.contents import Contents
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Queue, Site
from rgbdgpu.results.run import TRACKS_FILE, TRACKS_SCHEMA, RunInfo, read_info
from rgbdgpu.results.store import write_info

_DOOR_M, _HALL_M = (0.0, 0.8), (0.0, 3.4)
_STOPS_M = {
    "Tills": (1.3, 3.2),
    "Bakery": (-1.3, 3.4),
    "Fruit": (-1.9, 5.2),
    "Wine": (1.9, 5.2),
    "Offers": (0.0, 4.7),
    "Dairy": (0.0, 6.3),
}
_SQUARE_M = 0.6 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
SITE = Site(
    camera=Pose(height_m=2.6, down_deg=30),
    zones={name: (_SQUARE_M + middle_m).tolist() for name, middle_m in _STOPS_M.items()},
    lines={"Door": ((-1.0, 2.0), (1.0, 2.0)), "Wine aisle": ((0.9, 5.9), (0.9, 4.0))},
    time_zone=ZoneInfo("Europe/Lisbon"),
)
STORE = SITE.replace(
    store="High Street",
    doors=["Door"],
    zones=SITE.zones | {"Counter": (_SQUARE_M + np.array([2.9, 3.2])).tolist()},
    staff_zones=["Counter"],
    queues={"Tills": Queue(wait="Offers", service="Tills")},
)


def write_run(folder: Path, tracks: pd.DataFrame, duration_s: float, fps: float, **facts: Any) -> Path:
    """`tracks` needs `track_id, time_s, x_m, y_m`. `facts` go into run.json."""
    usual = {"frame": (tracks["time_s"] * fps).round().astype(int), "height_m": 1.7, "observed": True, "static": False}
    rows = tracks.assign(**{name: value for name, value in usual.items() if name not in tracks})
    frames = round(duration_s * fps)
    info: dict[str, Any] = {
        "input": f"{folder}.mkv",
        "fingerprint": str(folder),
        "config": {},
        "backend": "cpu",
        "site": SITE,
    }
    info |= {"fps": fps, "frames": frames, "frames_read": frames, "duration_s": duration_s, "finished": True}
    write_info(folder, RunInfo(**info | facts))
    table = pa.Table.from_pandas(rows.sort_values("time_s", kind="stable"), TRACKS_SCHEMA, preserve_index=False)
    pq.write_table(table, folder / TRACKS_FILE)
    return folder


def write_day(folder: Path, start_time: datetime, hours: float, people: int, fps: float, **facts: Any) -> Path:
    """Trade peaks towards the middle of the day."""
    random = np.random.default_rng(start_time.toordinal())
    arrivals_s = np.sort(random.beta(2, 1.8, people)) * (3600 * hours - 300)
    tracks = pd.concat(_shoppers(random, arrivals_s, fps))
    return write_run(folder, tracks, 3600 * hours, fps, start_time=start_time, **facts)


def write_month(folder: Path, start_time: datetime, cameras: int, days: int, people: int, fps: float) -> list[Path]:
    """Of one store, with a door and a till at every camera. The cameras take turns at one day's tracks each."""
    made = [write_day(folder / f"made-{n}", start_time + timedelta(n), 12, people, fps) for n in range(cameras)]
    runs = []
    for camera, day in product(range(cameras), range(days)):
        own, run = made[(camera + day) % cameras], folder / "runs" / f"{camera}-{day}"
        facts: dict[str, Any] = {
            "input": f"{run}.mkv",
            "fingerprint": str(run),
            "start_time": start_time + timedelta(day),
        }
        facts["contents"] = Contents(digests=(run.name,), times_s=(0,))
        write_info(run, read_info(own).replace(site=STORE.replace(name=f"camera {camera}"), **facts))
        (run / TRACKS_FILE).hardlink_to(own / TRACKS_FILE)
        runs.append(run)
    return runs


def write_sales(path: Path, start_time: datetime, days: int, each_day: int) -> Path:
    random = np.random.default_rng(0)
    times_s = 86400 * np.arange(days).repeat(each_day) + (12 * 3600 * random.beta(2, 1.8, days * each_day)).round()
    times = start_time.replace(tzinfo=None) + pd.to_timedelta(np.sort(times_s), "s")
    pd.DataFrame({"time": times, "amount": random.lognormal(2.6, 0.7, len(times)).round(2)}).to_csv(path, index=False)
    return path


def _shoppers(random: np.random.Generator, arrivals_s: np.ndarray, fps: float) -> Iterator[pd.DataFrame]:
    stops_m = np.array(list(_STOPS_M.values()))
    for track_id, arrival_s in enumerate(arrivals_s, start=1):
        errands = [*random.choice(range(1, len(stops_m)), random.integers(1, 4), replace=False), 0]
        route_m = np.array([_DOOR_M, _HALL_M, *stops_m[errands], _DOOR_M])
        route_m = (route_m + random.normal(0, 0.22, route_m.shape)).repeat(2, axis=0)
        steps_s = np.linalg.norm(np.diff(route_m, axis=0), axis=1)
        steps_s[4:-1:2] = random.uniform(1, 9, len(errands)) * (1 + np.array(errands) % 3)
        keys_s = arrival_s + np.append(0, steps_s.cumsum())
        times_s = np.arange(np.ceil(keys_s[0] * fps), keys_s[-1] * fps) / fps
        sway_m = 0.07 * np.sin(np.outer(random.uniform(0.6, 1.8, 2), times_s)) + random.normal(
            0, 0.01, (2, len(times_s))
        )
        x_m, y_m = sway_m + np.array([np.interp(times_s, keys_s, metres) for metres in route_m.T])
        yield pd.DataFrame({"track_id": track_id, "time_s": times_s, "x_m": x_m, "y_m": y_m})
