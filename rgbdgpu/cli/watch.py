"""`rgbdgpu track --watch`."""

import signal
from argparse import Namespace
from contextlib import closing, suppress

from rgbdgpu.batch.local import LocalPool
from rgbdgpu.batch.watch.watcher import Report, Watcher, sole_watch
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import require_utf8
from rgbdgpu.geometry.site import read_site
from rgbdgpu.sources import refuse_inside_recording
from rgbdgpu.sources.formats import is_one_recording


def watch(arguments: Namespace) -> None:
    """Until Ctrl-C or SIGTERM, which are its normal end."""
    settings = None if arguments.multirun else load_settings(*arguments.overrides)
    if settings is None or any((arguments.truth, arguments.tally, arguments.overwrite)):
        raise UserError("--watch goes with none of -m, --truth, --tally and --overwrite")
    _check(arguments, settings)
    folders, out = list(dict.fromkeys(path.resolve() for path in arguments.paths)), arguments.output.resolve()
    report = arguments.report and Report(arguments.report.resolve(), arguments.overrides)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), sole_watch(out):
            watcher = Watcher(folders, out, settings, arguments.site and arguments.site.absolute(), report)
            with closing(LocalPool(settings)) as pool:
                print(f"{pool.description}\nwatching: {', '.join(map(str, folders))}", flush=True)
                watcher.run(pool)
    finally:
        signal.signal(signal.SIGTERM, before)


def _check(arguments: Namespace, settings: Settings) -> None:
    """What would make every recording fail."""
    if settings.batch.scheduler:
        raise UserError("--watch works on this machine; leave out batch.scheduler")
    if settings.source.start_time:
        raise UserError("source.start_time would give every recording the same start; put the times in their names")
    for folder in arguments.paths:
        require_utf8(folder)
        if not folder.is_dir() or is_one_recording(folder):
            what = "a recording" if folder.exists() else "not there"
            raise UserError(f"{folder} is {what}; give --watch the folder in which recordings appear")
        if arguments.output.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"{arguments.output} lies in the watched folder {folder}; choose a place outside it")
    refuse_inside_recording(arguments.output)
    if arguments.site:
        read_site(arguments.site)
    if arguments.report:
        check_output(arguments.report, True, (".html", ".htm"))
