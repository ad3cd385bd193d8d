"""What is imported, and what is not."""

import subprocess
import sys
from importlib import import_module

import pytest

from rgbdgpu.cli import main
from rgbdgpu.core.resources import PACKAGE_DIR

PACKAGES = sorted(
    ".".join(file.parent.relative_to(PACKAGE_DIR.parent).parts) for file in PACKAGE_DIR.rglob("__init__.py")
)


def loaded_by(code, *arguments):
    command = [sys.executable, "-c", f"import sys; {code}; print(); print(*sys.modules)", *arguments]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split())


def test_every_module_of_the_command_line_loads():
    """They are imported by name, and only when their command runs."""
    for file in (PACKAGE_DIR / "cli").glob("[a-z]*.py"):
        assert import_module(f"rgbdgpu.cli.{file.stem}").__file__ == str(file)


def test_every_name_that_a_package_offers_is_there_and_no_other():
    for package in map(import_module, PACKAGES):
        for name in getattr(package, "__all__", ()):
            assert name in dir(package) and not isinstance(getattr(package, name), type(package))
        with pytest.raises(AttributeError, match=f"'{package.__name__}' has no attribute 'missing'"):
            _ = package.missing


def test_the_settings_load_no_code_that_they_set():
    loaded = loaded_by("import rgbdgpu.config")
    own = {name for name in loaded if name.startswith("rgbdgpu.") and not name.startswith("rgbdgpu.core.")}
    assert {name for name in own - set(PACKAGES) if not name.endswith(".settings")} == {
        "rgbdgpu.config",
        "rgbdgpu.geometry.pose",
    }
    assert not loaded & {"cv2", "scipy", "pandas", "pyarrow"}


def test_tracking_a_recording_loads_nothing_that_only_other_commands_need(tmp_path):
    assert (
        main(["simulate", "-o", str(tmp_path / "shop"), "simulate.duration_s=1", "simulate.fps=5", "backend=cpu"]) == 0
    )
    arguments = "track", tmp_path / "shop", "-o", tmp_path / "out", "backend=cpu"
    loaded = loaded_by("from rgbdgpu.cli import main; assert main() == 0", *arguments)
    assert "rgbdgpu.detect.detector" in loaded
    assert not loaded & {
        "rgbdgpu.simulate.scene",
        "av",
        "cupy",
        "flask",
        "pandas",
        "pyarrow.compute",
        "scipy",
        "sklearn",
    }
