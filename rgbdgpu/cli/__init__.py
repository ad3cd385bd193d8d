"""The `rgbdgpu` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

from rgbdgpu.cli.arguments import parse
from rgbdgpu.errors import UserError

_WITH_A_MODULE = ("demo", "live", "render", "report", "scene", "site")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        # Imported only now, so that --help answers at once.
        name = arguments.command
        module = import_module(f"rgbdgpu.cli.{name if name in _WITH_A_MODULE else 'commands'}")
        getattr(module, name)(arguments)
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
