"""The package works away from the checkout. Its dependencies come from the environment that runs the tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rgbdgpu import Run, evaluate

ROOT = Path(__file__).resolve().parents[1]

# It reads PNGs and tracks, as a GPU user's host does. The last line shows that no compiler was to be had.
WITHOUT_A_COMPILER = """
import sys
import rgbdgpu
from rgbdgpu.bench.crowd import crowd
from rgbdgpu.compute.compiler import Compiler
from rgbdgpu.track import link

print(sum(frame.depth.any() for frame in rgbdgpu.open_recording(sys.argv[1])))
frames = link(crowd(3, 90), rgbdgpu.load_settings().tracker)
print(len({person.track_id for frame in frames for person in frame.people}))
try:
    Compiler()
except rgbdgpu.UserError:
    print("no compiler")
"""


def run(*command, **more):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **more).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_tracks(source, shop, tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "tests", "out", "rgbdgpu-demo", "__pycache__"))
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy)
        (package,) = tmp_path.glob("*-py3-none-linux_*.whl")
    else:
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"],
        ):
            run("git", *words, cwd=copy)
        package = f"git+{copy.as_uri()}"
    target = tmp_path / "installed"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        target,
        package,
    )
    shutil.rmtree(copy)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    folders = run(
        sys.executable, "-c", "from rgbdgpu.core.resources import *; print(CONF_DIR, KERNEL_DIR, MODEL_DIR)", **away
    )
    assert folders.count(str(target)) == 3
    bare = away["env"] | {"PATH": str(tmp_path), "CXX": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert run(sys.executable, "-c", WITHOUT_A_COMPILER, shop, cwd=tmp_path, env=bare) == "36\n3\nno compiler\n"
    run(sys.executable, target / "bin" / "rgbdgpu", "track", shop, "-o", "out", "-m", **away)
    assert (target / "hydra_plugins" / "rgbdgpu_launcher.py").exists()
    assert evaluate(Run(tmp_path / "out/0/shop"), shop / "truth.csv").tracks.mota > 0.9
