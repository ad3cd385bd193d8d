"""Measure `rgbdgpu live`, and write the tables of docs/live.md.

`latency` needs idle cores, and takes about 3 minutes. `rig-check` takes about 4, busy or not.
"""

import json
import subprocess
import sys
from itertools import combinations, starmap
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args
from unittest.mock import patch

import numpy as np

from rgbdgpu import Run, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.verdict import State, Verdict
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.live.check import LiveCheck
from rgbdgpu.live.film import RigFile
from rgbdgpu.simulate.rig import DepthRigSimulation
from rgbdgpu.sources.rig.document import DepthDocument
from scripts.measure.footage import simulated
from scripts.measure.page import ROOT, Row, write_tables
from tests.live.helpers import AtOnce

PAGE = ROOT / "docs" / "live.md"
_SHOP = ("seed=1002", "fps=30", "people=8")
_REPLAYS = {
    "640x480 PNG and JPEG": ("shop", "duration_s=60"),
    "Kinect MKV: 640x576 and 720p": ("shop.mkv", "duration_s=20", "sensor=azure_kinect"),
}
_RIG = ("rig=depth", "cameras=3", "duration_s=62", "fps=1", "people=6", "fixtures=6", "color=false")
_SEEDS = range(3100, 3108)
_FAULTS = {"none": (0, 0), "15 cm and 2° off": (0.15, 2), "60 cm off": (0.6, 0), "turned by 15°": (0, 15)}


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


def rig_check(work: Path) -> list[Row]:
    backend, settings, rigs = open_backend("cpu"), load_settings(), []
    for seed in _SEEDS:
        scene = load_settings(*(f"simulate.{own}" for own in (*_RIG, f"seed={seed}"))).simulate
        simulation = DepthRigSimulation(scene, backend)
        depths = [[own.frame.depth[2::4, 2::4].copy() for own in shot.shots if own] for shot in simulation]
        camera = simulation.setups[0].camera
        camera = camera.replace(depth=camera.depth.shrunk(4))
        rigs.append((depths, [Mount.from_matrix(view.world_from_camera) for view in simulation.views]))

    def checked(depths: Any, mounts: list[Mount]) -> tuple[str, int]:
        """The first verdict that is not unverified, and after how many seconds it came."""
        document = DepthDocument.model_validate({"cameras": [{"serial": n} for n in range(len(mounts))]})
        feed: Any = SimpleNamespace(
            path=work, cameras=[camera] * len(mounts), rig=RigFile(work, document), recording=None
        )
        with patch("rgbdgpu.live.check.ThreadPoolExecutor", AtOnce):
            check = LiveCheck(feed, settings, Verdict(state="unverified"), mounts, work)
        for second, images in enumerate(depths):
            check.add(second, [Frame(second, second, image) for image in images], mounts)
            if check.verdict.state != "unverified":
                break
        return check.verdict.state, second

    def with_fault(mounts: list[Mount], off_m: float, off_deg: float) -> list[Mount]:
        first, wrong, *rest = mounts
        shift_m = wrong.shift_m[0] + off_m, wrong.shift_m[1]
        return [first, wrong.replace(shift_m=shift_m, turn_deg=wrong.turn_deg + off_deg), *rest]

    cases = {name: [(depths, with_fault(mounts, *off)) for depths, mounts in rigs] for name, off in _FAULTS.items()}
    cases["two swapped"] = [(depths, [mounts[1], mounts[0], *mounts[2:]]) for depths, mounts in rigs]
    cases["none; two cameras in different rooms"] = [
        ([[a[0], b[1]] for a, b in zip(one[0], other[0], strict=True)], with_fault([one[1][0], other[1][1]], 30, 0))
        for one, other in combinations(rigs, 2)
    ]
    rows: list[Row] = []
    for name, own in cases.items():
        verdicts = list(starmap(checked, own))
        counts = {state: sum(found == state for found, _ in verdicts) for state in get_args(State)}
        after_s = [second for state, second in verdicts if state != "unverified"]
        rows.append({"fault": name, **counts, "after, s": f"{min(after_s)} to {max(after_s)}" if after_s else ""})
    return rows


if __name__ == "__main__":
    write_tables(PAGE, {"latency": latency, "rig-check": rig_check}, __doc__)
