"""Compile each `native/*.cpp` into the wheel, so that whoever installs it needs no compiler for them."""

import os
import runpy
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeLibraries(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if version == "editable":  # A checkout compiles on first use, and so follows every edit.
            return
        root = Path(self.root)
        command = [*_compiler(), *runpy.run_path(str(root / "rgbdgpu/compute/flags.py"))["FLAGS"], "-shared"]
        for source in sorted(root.glob("native/*.cpp")):
            library = Path(self._folder.name) / f"{source.stem}.so"
            subprocess.run([*command, source, "-o", library], check=True)
            build_data["force_include"][str(library)] = f"rgbdgpu/native/{library.name}"
        # ctypes loads them, so they suit every Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    raise SystemExit(
        "building rgbdgpu needs a C++ compiler; install g++ or clang++, name one in the CXX environment variable, "
        "or install a wheel that was built on another machine with 'python -m build'"
    )
