"""`scripts/gpu-check`, in its small form, on the stand-ins."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rgbdgpu.compute.kernel import kernel_names
from scripts.gpu_check import sanitizer, svm
from scripts.gpu_check.__main__ import PARTS, main
from tests.compute import fake_cuml, fake_cupy

ROOT = Path(__file__).parents[2]


@pytest.fixture
def check(cuda, capsys, monkeypatch):
    """Gives the exit code and the output."""
    for name in ("block_frames", "batch_frames"):
        monkeypatch.setattr(type(cuda), name, 4)
    return lambda *arguments: (main(["--small", *arguments]), capsys.readouterr().out)


@pytest.fixture
def compute_sanitizer(tmp_path, monkeypatch):
    """Puts a script of that name first on PATH."""

    def install(body):
        (tmp_path / "compute-sanitizer").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return install


def test_every_part_passes(check, compute_sanitizer):
    compute_sanitizer('echo "========= $2: 0 errors"')
    code, output = check()
    assert re.findall(r"^passed +(\S+)", output, re.MULTILINE) == list(PARTS), output
    assert code == 0 and "on cuda (stand-in)" in output and "racecheck: 0 errors" in output
    assert re.search(r"\d sort_points", output)


def test_the_sanitizer_s_workload_launches_every_kernel(check, monkeypatch):
    launched, launch = set(), fake_cupy.RawKernel.__call__
    monkeypatch.setattr(
        fake_cupy.RawKernel, "__call__", lambda own, *a: launched.add(own._kernel.name) or launch(own, *a)
    )
    assert check(*sanitizer.WORKLOAD)[0] == 0
    assert sorted(launched) == kernel_names()


@pytest.mark.parametrize(
    "kernel, part", [("raycast", "simulator"), ("hohd", "detector"), ("body_jhch", "overflow"), ("hohd", "features")]
)
def test_a_kernel_that_does_nothing_fails_its_part(check, monkeypatch, kernel, part):
    launch = fake_cupy.RawKernel.__call__
    monkeypatch.setattr(fake_cupy.RawKernel, "__call__", lambda own, *a: own._kernel.name == kernel or launch(own, *a))
    code, output = check(part)
    assert code == 1 and re.search(f"failed +{part} .* (differs|has the shape)", output), output


def test_a_cuml_that_is_wrong_fails_both_its_parts(check, monkeypatch):
    make = fake_cuml.LinearSVC.__init__
    monkeypatch.setattr(fake_cuml.LinearSVC, "__init__", lambda own, C=1, **rest: make(own, C=C / 10, **rest))
    shifted = property(lambda own: own.__dict__["bias"], lambda own, bias: own.__dict__.update(bias=_shifted(bias)))
    code, output = check("cuml-fit")
    assert code == 1 and re.search("failed +cuml-fit .* the objective", output)
    monkeypatch.setattr(fake_cuml.LinearSVC, "intercept_", shifted, raising=False)
    code, output = check("cuml-scores")
    assert code == 1 and re.search("failed +cuml-scores .* at most 1.0e-02", output)


def _shifted(bias):
    return fake_cupy.ndarray(bias._memory + 0.01)


def test_a_sanitizer_s_finding_fails_its_part(check, compute_sanitizer):
    compute_sanitizer("echo Invalid write; exit 1")
    code, output = check("memcheck")
    assert code == 1 and re.search("failed +memcheck .*: Invalid write", output)


def test_what_is_not_installed_is_skipped_with_the_reason(check, monkeypatch):
    monkeypatch.setattr(svm, "find_spec", lambda name: None)
    monkeypatch.setattr(sanitizer.shutil, "which", lambda name, path=None: name != "compute-sanitizer" and name)
    code, output = check("memcheck", "cuml-fit")
    assert code == 0 and "neither on PATH" in output and "cuML is not installed" in output
    assert output.endswith("0 passed, 0 failed, 2 skipped\n")


def test_without_a_gpu_the_script_says_so_and_has_imported_little(tmp_path):
    for unwanted in ("av", "filterpy", "matplotlib", "pandas"):
        (tmp_path / f"{unwanted}.py").write_text("raise SystemExit('imported')")
    hidden = {"PYTHON": sys.executable, "PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    script = ROOT / "scripts" / "gpu-check"
    done = subprocess.run([script], cwd=tmp_path, env=os.environ | hidden, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("gpu-check: backend=cuda cannot run: "), done.stderr
