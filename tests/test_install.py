"""The package works away from the checkout. Its dependencies come from the environment that runs the tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rgbdgpu import Run, evaluate

ROOT = Path(__file__).resolve().parents[1]


def run(*command, **more):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **more).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_tracks(source, shop, tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "tests", "out", "rgbdgpu-demo", "__pycache__"))
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy)
        (package,) = tmp_path.glob("*.whl")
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
        sys.executable, "-c", "from rgbdgpu.resources import *; print(CONF_DIR, KERNEL_DIR, MODEL_DIR)", **away
    )
    assert folders.count(str(target)) == 3
    run(sys.executable, target / "bin" / "rgbdgpu", "track", shop, "-o", "out", **away)
    assert evaluate(Run(tmp_path / "out/shop"), shop / "truth.csv").tracks.mota > 0.9
