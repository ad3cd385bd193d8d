"""NVIDIA's compute-sanitizer, on the small form of the parts that launch every kernel.

Its initcheck is left out: whole rows of detections are read back, and their unused ends are never written.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.gpu_check.rig import Failed, Rig, Skipped

WORKLOAD = ("--small", "--no-pool", "simulator", "overflow", "features", "multiview")
LIMIT_S = 80


def memcheck(_: Rig) -> str:
    return _sanitize("memcheck")


def racecheck(_: Rig) -> str:
    return _sanitize("racecheck")


def synccheck(_: Rig) -> str:
    return _sanitize("synccheck")


def _sanitize(tool: str) -> str:
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "bin")
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if not program:
        raise Skipped(f"compute-sanitizer is neither on PATH nor in {toolkit}; the CUDA toolkit has it")
    command = [program, "--tool", tool, "--error-exitcode", "1", sys.executable, "-m", "scripts.gpu_check", *WORKLOAD]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=LIMIT_S)
    except subprocess.TimeoutExpired:
        raise Failed(f"it took over {LIMIT_S} s; run it alone: {' '.join(command)}") from None
    if done.returncode:
        raise Failed(done.stdout[-3000:].strip())
    return done.stdout.strip().rpartition("\n")[2].strip("= ")
