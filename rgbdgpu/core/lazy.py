"""A package's names load on first use, so that importing one of its modules does not load the others."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def lazy_exports(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a package that imports its names under `if TYPE_CHECKING:`.

    Those imports are the one list of its names, for Python as for type checkers, editors and import-linter.
    """
    module = sys.modules[package]
    guard = next(node for node in ast.parse(Path(str(module.__file__)).read_bytes()).body if isinstance(node, ast.If))
    imports = (node for node in guard.body if isinstance(node, ast.ImportFrom))
    homes = {alias.name: str(node.module) for node in imports for alias in node.names}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        setattr(module, name, value := getattr(import_module(homes[name]), name))
        return value

    return load, lambda: sorted({*vars(module), *homes})
