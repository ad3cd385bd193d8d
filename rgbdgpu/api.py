"""The Python interface's two doors. They take paths, and fill in the default settings."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.detect.own import MakeDetector
from rgbdgpu.geometry.site import Site
from rgbdgpu.pipeline import pipeline
from rgbdgpu.results.run import Run
from rgbdgpu.sources.formats import open_source
from rgbdgpu.sources.source import Source

if TYPE_CHECKING:
    from rgbdgpu.analytics.analysis import Analysis


class Pipeline(pipeline.Pipeline):
    """Loop over it for each frame's people, or `save` it as a run.

    Without a `site`, the recording's own is used; without a camera pose, the floor is found. Pipelines that are
    given one `cache` folder, and differ only in the tracker, share their detections through it. `detector` is
    called with a camera and its pose, and gives a detector that takes the place of Liu's.
    """

    settings: Settings

    def __init__(
        self,
        source: Source | str | Path,
        settings: Settings | None = None,
        site: Site | str | Path | None = None,
        backend: Backend | None = None,
        cache: Path | None = None,
        detector: MakeDetector | None = None,
    ) -> None:
        settings = settings or load_settings()
        source = open_source(source, settings.source, site) if isinstance(source, str | Path) else source
        super().__init__(source, settings, site, backend or _backend_for(source, settings), cache, detector)


def analyze(
    runs: Run | str | Path | Iterable[Run | str | Path],
    settings: Settings | None = None,
    site: Site | str | Path | None = None,
    sales: str | Path | Iterable[str | Path] = (),
) -> "Analysis":
    """Visitors, queues, dwell and the rest, of runs or of folders of runs.

    `site` stands in for their own site file, and `sales` names the tills' CSV files.
    """
    from rgbdgpu.analytics import analysis  # It loads pandas, which tracking does not need.

    settings = settings or load_settings()
    return analysis.analyze(runs, settings.analytics, settings.watch, site, sales)


def _backend_for(source: Source, settings: Settings) -> Backend:
    """A colour rig's chain is one block of threads, which is slower on a GPU than on a CPU."""
    if settings.backend == "auto" and pipeline.is_color_rig(source):
        backend = open_backend("cpu", settings.threads)
        backend.description += "; a colour rig takes the GPU only with backend=cuda"
        return backend
    return open_backend(settings.backend, settings.threads)
