"""Check live cameras' poses once people have passed, off the thread that tracks."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from rgbdgpu.calibrate.rig.check import RigCheck
from rgbdgpu.calibrate.rig.sightings import DepthClip
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.calibrate.walkers.ruler import NOBODY
from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.live.feed import Feed
from rgbdgpu.live.film import Film

_BURST_S, _BURSTS, _CHECK_S = 0.5, 40, 4.0
_MOMENT_S, _MOMENTS, _FIRST_MOMENTS = 1.0, 60, 10
_MOVED_M, _MOVED_SHARE = 0.3, 0.003
_WIDTH_PX = 160

Depths = Sequence[np.ndarray | None]
"""One small image for each camera, or None for one that is out."""


class _Part:
    """One question about the poses, which is asked again and again until the answer is that they are right."""

    def __init__(self) -> None:
        self.verdict: Verdict | None = None
        self.since_s = 0.0
        """Of the oldest frame that the verdict rests on."""
        self.is_settled = False
        self._pending: tuple[Future[Verdict], float] | None = None

    def is_ready(self) -> bool:
        """For another question. It first takes the last one's answer, if that has come."""
        if self._pending and self._pending[0].done():
            (answer, since_s), self._pending = self._pending, None
            self._take(answer.result(), since_s)
        return not (self._pending or self.is_settled)

    def ask(self, pool: ThreadPoolExecutor, question: Callable[[], Verdict], since_s: float) -> None:
        self._pending = pool.submit(question), since_s

    def reopen(self) -> None:
        self.is_settled, self._pending = False, None

    def _take(self, verdict: Verdict, since_s: float) -> None:
        self.verdict, self.since_s, self.is_settled = verdict, since_s, verdict.state == "verified"


class _Floor(_Part):
    """Do people stand on one camera's floor? Every 4 s it surveys the last 20."""

    film: Film
    due_s: float
    doubted_s: float | None = None

    def _take(self, verdict: Verdict, since_s: float) -> None:
        """The first few people may all be short, so it takes two contradictions in a row."""
        doubted_s, self.doubted_s = self.doubted_s, since_s if verdict.contradiction else None
        if not verdict.contradiction and not verdict.reason.startswith(NOBODY.reason):
            super()._take(verdict, since_s)
        elif verdict.contradiction and doubted_s is not None:
            super()._take(verdict, doubted_s)


class _Agreement(_Part):
    """Do a rig's cameras put people in the same places? It compares the last 60 seconds in which anything moved."""

    def __init__(self) -> None:
        super().__init__()
        self.moments = deque[tuple[float, Depths]](maxlen=_MOMENTS)
        self._kept, self._asked, self._looked_s = 0, 0, -np.inf

    def reopen(self) -> None:
        super().reopen()
        self.moments.clear()
        self._kept = self._asked = 0

    def add(self, time_s: float, depths: Depths, lenses: Sequence[DepthLens]) -> None:
        if time_s - self._looked_s >= _MOMENT_S:
            self._looked_s = time_s
            if not self.moments or any(map(_has_moved, self.moments[-1][1], depths, lenses)):
                self.moments.append((time_s, depths))
                self._kept += 1

    def is_due(self) -> bool:
        """Often at first. Views that never overlap are asked for ever, so then each moment is used only once."""
        if is_due := self._kept - self._asked >= (_FIRST_MOMENTS if self._asked < _MOMENTS else _MOMENTS):
            self._asked = self._kept
        return is_due

    def _take(self, verdict: Verdict, since_s: float) -> None:
        """People who keep out of the overlap do not put a wrong pose right."""
        if verdict.state != "unverified" or not (self.verdict and self.verdict.contradiction):
            super()._take(verdict, since_s)


class LiveCheck:
    """It goes on until people have verified the poses. A knock begins it anew."""

    def __init__(self, feed: Feed, settings: Settings, verdict: Verdict, mounts: Sequence[Mount], origin: object):
        """`verdict` holds until people have passed. `origin` is where the poses come from."""
        self._feed, self._settings, self._first_verdict, self._origin = feed, settings, verdict, origin
        self._names, self._mounts = feed.rig.document.names if feed.rig else None, list(mounts)
        self._cameras = [c.replace(depth=c.depth.shrunk(max(c.depth.width // _WIDTH_PX, 1))) for c in feed.cameras]
        self._lenses, self._pool = [camera.depth for camera in self._cameras], ThreadPoolExecutor(1, "check")
        self._floors, self._agreement = [_Floor() for _ in mounts], _Agreement()
        self._parts = [*self._floors, self._agreement] if len(mounts) > 1 else self._floors
        for view in range(len(mounts)):
            self._begin(view, 0)
        for part in self._parts:
            part.is_settled = verdict.state == "verified"
        self.verdict = verdict

    @property
    def contradicted_since_s(self) -> float:
        """On the feed's clock: the oldest frame in which people may have contradicted the poses."""
        return min((p.since_s for p in self._parts if p.verdict and p.verdict.contradiction), default=0)

    def add(self, time_s: float, frames: Sequence[Frame | None], mounts: Sequence[Mount]) -> None:
        """Each camera's frame, on the feed's clock, and the mount that it is tracked with."""
        for view, mount in enumerate(mounts):
            if mount is not self._mounts[view] and mount != self._mounts[view]:
                self._mounts[view] = mount
                self._begin(view, time_s)
        if all(part.is_settled for part in self._parts):
            return
        before = [part.verdict for part in self._parts]
        depths = list(map(_shrunk, frames, self._lenses))
        for view, (floor, depth) in enumerate(zip(self._floors, depths, strict=True)):
            if depth is not None and not floor.is_settled:
                floor.film.add(Frame(0, time_s, depth))
                if floor.is_ready() and time_s >= floor.due_s:
                    survey = partial(self._survey, view, floor.film.snapshot(), mounts[view].pose)
                    floor.ask(self._pool, survey, floor.film.sample(1)[0].time_s)
                    floor.due_s = time_s + _CHECK_S
        if (agreement := self._agreement) in self._parts and not agreement.is_settled:
            agreement.add(time_s, depths, self._lenses)
            if agreement.is_ready() and agreement.is_due():
                compare = partial(self._compare, [depths for _, depths in agreement.moments], list(mounts))
                agreement.ask(self._pool, compare, agreement.moments[0][0])
        if before != [part.verdict for part in self._parts]:
            self.verdict = Verdict.worst(part.verdict or self._first_verdict for part in self._parts)

    def _begin(self, view: int, time_s: float) -> None:
        floor = self._floors[view]
        floor.film = Film(self._feed.path, self._cameras[view], _BURST_S, _BURSTS, self._feed.recording is None)
        floor.due_s, floor.doubted_s = time_s + _CHECK_S, None
        floor.reopen()
        self._agreement.reopen()

    def _survey(self, view: int, film: Film, pose: Pose) -> Verdict:
        verdict = Survey(film, self._settings.calibrate, self._settings.watch).settle(pose, self._origin).verdict
        is_news = not verdict.reason.startswith(NOBODY.reason)
        return verdict.about(f"camera {self._names[view]}") if self._names and is_news else verdict

    def _compare(self, moments: list[Depths], mounts: list[Mount]) -> Verdict:
        cameras = zip(self._names or (), self._lenses, mounts, strict=True)
        views = [Viewpoint.at(name, lens, np.linalg.inv(mount.world_from_camera)) for name, lens, mount in cameras]

        def clip(view: int, depths: Depths) -> DepthClip:
            return DepthClip(depths, self._lenses[view], views[view])

        clips = [clip(view, depths) for view, depths in enumerate(zip(*moments, strict=True))]
        times_s = [_MOMENT_S * moment for moment in range(len(moments))]
        # The cameras share the computer's clock, so no other frames are kept in which to look for a lag.
        return RigCheck(
            views, times_s, clips, 1 / _MOMENT_S, lambda view, at_s: clip(view, [None] * len(at_s))
        ).verdict()


def _shrunk(frame: Frame | None, lens: DepthLens) -> np.ndarray | None:
    return cv2.resize(frame.depth, lens.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) if frame else None


def _has_moved(before: np.ndarray | None, now: np.ndarray | None, lens: DepthLens) -> bool:
    if before is None or now is None:
        return now is not None
    changed = (before > 0) & (now > 0) & (cv2.absdiff(before, now) > _MOVED_M / lens.unit_m)
    return bool(cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))).mean() > _MOVED_SHARE)
