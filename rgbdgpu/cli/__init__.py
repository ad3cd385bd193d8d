"""The `rgbdgpu` command."""

import atexit
import gc
import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from rgbdgpu.cli.arguments import parse
from rgbdgpu.core.errors import UserError

_WITH_A_MODULE = ("audit", "demo", "live", "render", "report", "scene", "settings", "simulate", "site")


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a letter must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        with _uncollected() if argv is None else nullcontext():
            command = _load(arguments)
        _check_names(arguments)
        command(arguments)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        return 141
    except OSError as error:
        print(f"error: {error.filename or 'cannot read or write'}: {error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _load(arguments: Namespace) -> Callable[[Namespace], None]:
    """A command's code is imported only now, so that --help answers at once."""
    from rgbdgpu.cli.settings import options_as_overrides, show_config

    name, arguments.overrides = arguments.command, options_as_overrides(arguments)
    if arguments.cfg:
        return show_config
    return getattr(import_module(f"rgbdgpu.cli.{name if name in _WITH_A_MODULE else 'commands'}"), name)


def _check_names(arguments: Namespace) -> None:
    """Before any work is done. The recordings of a batch are left out, as each fails alone."""
    from rgbdgpu.core.files import require_utf8

    for option, given in vars(arguments).items():
        for path in given if isinstance(given, list) else [given]:
            if isinstance(path, Path) and (arguments.command, option) != ("track", "paths"):
                require_utf8(path)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Modules live as long as the process. Searching them for garbage, as they load and at the exit, takes 0.3 s."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)
