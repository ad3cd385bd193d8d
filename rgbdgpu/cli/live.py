"""`rgbdgpu live`: cameras or a replay into runs, the page, a stream of JSON lines and a broker's events."""

import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rgbdgpu.batch.summary import checked
from rgbdgpu.cli.outputs import check_output, check_site_name
from rgbdgpu.cli.tracking import summary
from rgbdgpu.compute import open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import read_site
from rgbdgpu.live.cameras import Cameras
from rgbdgpu.live.events import Events, last_crossings
from rgbdgpu.live.feed import Feed, Replay
from rgbdgpu.live.moment import ENDED, Moment
from rgbdgpu.live.mqtt import Publisher
from rgbdgpu.live.nonblocking import NonBlockingWriter
from rgbdgpu.live.session import Live, check_out
from rgbdgpu.page.server import Page
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.results.writer import recover
from rgbdgpu.sources import open_source, refuse_inside_recording

Say = Callable[[str], None]
_SWITCH_S = 0.001


def live(arguments: Namespace) -> None:
    settings, out = load_settings(*arguments.overrides), arguments.output
    site_file: Path = arguments.site or out / "site.yaml"
    check_out(out)
    if arguments.replay and arguments.rig:
        raise UserError("give either --rig, for its cameras, or --replay, for its recordings")
    if arguments.replay:
        refuse_inside_recording(out, arguments.replay)
    if site_file.exists():
        read_site(site_file)  # A faulty one fails before the camera starts.
    elif site_file.name.lower() not in ("site.yaml", "site.yml"):
        check_site_name(site_file)
        check_output(site_file, False, (".yaml", ".yml"))
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        say = stack.enter_context(NonBlockingWriter(2 if arguments.jsonl else 1)).write
        stream = stack.enter_context(_stream(say)) if arguments.jsonl else None
        stack.enter_context(_on_signals(signal.default_int_handler))
        broker = stack.enter_context(Publisher(settings.mqtt, out, say)) if settings.mqtt.broker else None
        for run in recover(out):
            say(f"finished a run that had been cut off: {run.path} ({run.info.duration_s:.0f} s)")
            if broker:
                broker.publish(last_crossings(run, settings))
        backend = open_backend(settings.backend, settings.threads)
        say(f"backend: {backend.description}")
        feed = _feed(arguments, settings, site_file if site_file.exists() else None)
        session = stack.enter_context(Live(feed, out, settings, site_file if site_file.exists() else None, backend))
        for line in _cameras(feed, session.info):
            say(line)
        say(f"site: {session.info.site_file or f'{site_file} does not exist yet, so there are no zones or lines'}")
        say(f"check: {checked(session.info)}")
        seen, cameras = session.info.camera or session.visibility, feed.cameras
        page = Page(seen, session.site, site_file, settings, cameras=cameras, counters=session.counters)
        stack.enter_context(page)
        if page.url:
            say(f"page: {page.url} (saves to {site_file})")
        stack.enter_context(_on_signals(lambda *_: session.stop()))
        stack.enter_context(_without_long_pauses())
        tell, events = _Teller(session, page, out, say, stream), Events(settings.mqtt.counts_s)

        def show(moment: Moment) -> None:
            if broker:
                broker.publish(events.of(moment))
            tell(moment)

        session.run(show, lambda run: say(_summary(run)))


class _Teller:
    """Gives each moment to the page and the stream, and says what has changed."""

    def __init__(self, session: Live, page: Page, out: Path, say: Say, stream: NonBlockingWriter | None) -> None:
        self._session, self._page, self._out, self._say, self._stream = session, page, out, say, stream
        self._last: Moment | None = None

    def __call__(self, moment: Moment) -> None:
        last = self._last or moment._replace(run="", health=moment.health._replace(trouble=None))
        goes_on = moment.health.state != ENDED
        is_news = moment.frame or (moment.run, moment.health.state) != (last.run, last.health.state)
        if self._stream and (moment.crossings or (goes_on and is_news)):
            self._stream.write(moment.as_json())
        if not goes_on:
            return
        self._last = moment
        if moment.run != last.run:
            self._say(f"tracking into {self._out / moment.run}; Ctrl-C ends it")
        if moment.trouble != last.trouble:
            self._say(f"{moment.time:%Y-%m-%d %H:%M:%S} {moment.trouble or 'tracking again'}")
        self._page.show(moment.frame, moment.people, moment.health, moment.mount, ())
        if moment.views:
            self._page.furnish(moment.views, moment.people)
        if (site := self._page.site) != self._session.site:
            self._session.site, self._session.site_file = site, str(self._page.site_file.absolute())


def _feed(arguments: Namespace, settings: Settings, site: Path | None) -> Feed:
    if arguments.replay:
        return Replay(open_source(arguments.replay, settings.source, site))
    return Cameras(settings.live, settings.source, arguments.rig, arguments.output)


def _cameras(feed: Feed, info: RunInfo) -> list[str]:
    poses = (f"camera {view.name}: {Mount.from_matrix(view.world_from_camera).pose}" for view in info.views)
    return [f"rig: {feed.path}", *poses] if info.views else [f"camera: {feed.path}, {info.pose}"]


def _summary(run: Run) -> str:
    return summary(run, f"{run.info.frames_dropped} dropped")


@contextmanager
def _stream(say: Say) -> Iterator[NonBlockingWriter]:
    """The standard output, for JSON alone: the camera's SDK logs there, so all else goes to the standard error."""
    sys.stdout.flush()
    with NonBlockingWriter(1) as stream:
        os.dup2(2, 1)
        yield stream
    if stream.skipped:
        say(f"{stream.skipped} JSON lines were left out, because their reader was slow or had gone")


@contextmanager
def _on_signals(handler: Callable[..., object]) -> Iterator[None]:
    """SIGHUP is left alone under nohup."""
    hangup = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM, *hangup)}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def _without_long_pauses() -> Iterator[None]:
    """A full collection of all that was imported outlasts a frame, and so do a few turns of 5 ms for other threads."""
    switch_s = sys.getswitchinterval()
    gc.collect()
    gc.freeze()
    sys.setswitchinterval(_SWITCH_S)
    try:
        yield
    finally:
        sys.setswitchinterval(switch_s)
        gc.unfreeze()
