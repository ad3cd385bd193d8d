"""Reading and writing small files safely."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rgbdgpu.errors import UserError

MAX_YAML_BYTES = 1_000_000


def read_small(path: Path, limit_bytes: int) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > limit_bytes:
        raise UserError(f"{path}: larger than the limit of {limit_bytes / 1e6:g} MB; is it the right file?")
    return path.read_bytes()


def read_yaml(path: Path) -> Any:
    """The document in `path`. It keeps its comments if it goes back through `write_yaml`."""
    try:
        return YAML().load(read_small(path, MAX_YAML_BYTES))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it is not UTF-8 text"
        cause += "; indent with plain spaces" * ("mapping values" in cause)
        raise UserError(f"{path}{where}: not valid YAML: {cause}") from None
    except (ValueError, RecursionError) as error:  # A date such as 2027-13-45, or brackets without end.
        raise UserError(f"{path}: not valid YAML: {error}; put text that looks like a date in quotes") from None


def read_versioned(path: Path, limit_bytes: int, newest: int, if_damaged: str) -> Any:
    """A JSON document with a `format_version` that this version can read."""
    try:
        document = json.loads(read_small(path, limit_bytes))
        newer = document["format_version"] > newest
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(f"{path}: {if_damaged}") from None
    if newer:
        raise UserError(f"{path}: format {document['format_version']} comes from a newer rgbdgpu; upgrade to read it")
    return document


def write_yaml(path: Path, document: Any) -> None:
    with replacing(path) as draft:
        YAML().dump(document, draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, draft, str(draft)):
            error.filename = str(path)  # The draft's name would mean nothing to the user.
        raise
    finally:
        draft.unlink(missing_ok=True)
