"""People tracking for fixed RGB-D cameras. `Pipeline` does it all; `docs/python.md` shows its parts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rgbdgpu.analytics.analysis import analyze
    from rgbdgpu.config import Settings, load_settings
    from rgbdgpu.errors import UserError
    from rgbdgpu.pipeline import Pipeline
    from rgbdgpu.results.evaluation import evaluate
    from rgbdgpu.results.run import Run
    from rgbdgpu.sources import Recording, open_recording

__all__ = [
    "Pipeline",
    "Recording",
    "Run",
    "Settings",
    "UserError",
    "analyze",
    "evaluate",
    "load_settings",
    "open_recording",
]

_HOMES = {
    "Pipeline": "pipeline",
    "Recording": "sources",
    "Run": "results.run",
    "Settings": "config",
    "UserError": "errors",
    "analyze": "analytics.analysis",
    "evaluate": "results.evaluation",
    "load_settings": "config",
    "open_recording": "sources",
}


def __getattr__(name: str) -> Any:
    """Each name loads on first use, so that `rgbdgpu --help` and single parts start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rgbdgpu' has no attribute '{name}'")
    return getattr(import_module(f"rgbdgpu.{_HOMES[name]}"), name)
