"""The page, served beside a tracker."""

import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame, Person, TrackedFrame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.counters import Counters
from rgbdgpu.page.health import Doubt, Health

if TYPE_CHECKING:
    from rgbdgpu.page.rig_file import RigFile
    from rgbdgpu.page.state import PageState

_POLL_S = 0.2


class Page:
    """Serves on 127.0.0.1 while it is entered. Drawings go to `site_file`.

    `camera` is the one depth camera, whose pose `site` holds, or else a rig's map. With a `doubt`, it says what that
    is, and shows no counts if the calibration is contradicted. An RGB-D rig also gives its `cameras`, and its
    `rig_file` if they may be dragged. `live` gives the `counters` that it keeps itself.
    """

    def __init__(
        self,
        camera: Camera | VisibilityMap,
        site: Site,
        site_file: Path,
        settings: Settings,
        doubt: Doubt | None = None,
        is_live: bool = True,
        cameras: Sequence[Camera] = (),
        rig_file: "RigFile | None" = None,
        counters: Counters | None = None,
    ) -> None:
        self._doubt, self._is_live, self._cameras, self._rig_file = doubt, is_live, cameras, rig_file
        self._counters = counters
        self._camera, self._site, self.site_file, self._settings = camera, site, site_file, settings
        self._state: PageState | None = None
        self._stack = ExitStack()
        self.url: str | None = None

    def __enter__(self) -> Self:
        if self._settings.page.enabled:
            self._serve()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def site(self) -> Site:
        """As last saved, on the page or by hand."""
        return self._state.file.saved.site if self._state else self._site

    @property
    def is_outdated(self) -> bool:
        """A camera's pose has been saved, so a new page must take this one's place."""
        return bool(self._state and self._state.file.is_outdated)

    def show(
        self,
        frame: Frame | TrackedFrame | None,
        people: list[Person],
        health: Health,
        mount: Mount | None = None,
        final: Sequence[TrackedFrame] | None = None,
    ) -> None:
        """Call it for every frame, and with None during an outage. It only counts and keeps references.

        `mount` is where the camera hangs, if it has been knocked. A rig shows no image, and gives its `TrackedFrame`.
        If `people` are provisional, give the frames that have just become `final`, and lines count those instead:
        only they hold a person's steps from before the track was confirmed.
        """
        if not self._state:
            return
        for tracked in final or ():
            self._state.counters.count(tracked.time_s, tracked.people)
        if final is None and frame is not None:
            self._state.counters.count(frame.time_s, people)
        self._state.post(frame, people, health, mount)

    def furnish(self, frames: Sequence[Frame | None], people: Sequence[Person] = ()) -> None:
        """Give a frame of each camera of an RGB-D rig, to learn what it sees and what stands there."""
        if self._state:
            self._state.furnish(frames, list(people))

    def end_run(self, final: Sequence[TrackedFrame] = ()) -> None:
        """Count the run's last frames, and those who were in mid-stride. Another run may follow."""
        if self._state:
            for tracked in final:
                self._state.counters.count(tracked.time_s, tracked.people)
            self._state.counters.end_run()

    def reset_counts(self) -> None:
        if self._state:
            self._state.counters.reset()

    def _serve(self) -> None:
        from rgbdgpu.page.app import HttpServer, make_app
        from rgbdgpu.page.state import PageState

        more = self._doubt, self._cameras, self._rig_file, self._counters
        state = PageState(self._camera, self._site, self.site_file, self._settings, *more)
        try:
            server = HttpServer(make_app(state, self._is_live), self._settings.page.port, state.file.poll)
        except OSError as error:
            print(f"page: none is served, as no port can be opened ({error.strerror})", file=sys.stderr)
            return
        thread = threading.Thread(target=server.serve_forever, args=(_POLL_S,), name="page", daemon=True)
        thread.start()
        self._stack.callback(server.server_close)
        self._stack.callback(thread.join)
        self._stack.callback(server.shutdown)
        self._state, self.url = state, server.url
