"""Reading and writing small files safely."""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError, events

from rgbdgpu.core.errors import UserError, printable

MAX_YAML_BYTES, MAX_YAML_VALUES, MAX_YAML_DEPTH = 1_000_000, 100_000, 50


def require_utf8(path: Path) -> None:
    """JSON, Parquet and Hydra take only such names."""
    for name in (str(path.absolute()), os.path.realpath(path)):
        if printable(name) != name:
            raise UserError(f"{name}: this name is not UTF-8; rename it, such as with 'convmv'")


def read_small(path: Path, limit_bytes: int) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    if path.stat().st_size > limit_bytes:
        raise UserError(f"{path}: larger than the limit of {limit_bytes / 1e6:g} MB; is it the right file?")
    return path.read_bytes()


def read_yaml(path: Path) -> Any:
    """The document in `path`. It keeps its comments if it goes back through `write_yaml`."""
    return load_yaml(read_small(path, MAX_YAML_BYTES), path)


def load_yaml(text: bytes, origin: object, most_values: int = MAX_YAML_VALUES) -> Any:
    with _explained(origin):
        next(_measured_documents(text, origin, most_values), None)
        return YAML().load(text)


def yaml_documents(text: bytes, origin: object) -> Iterator[Any]:
    """Each is read only when it is asked for."""
    with _explained(origin):
        measured = _measured_documents(text, origin, MAX_YAML_VALUES)
        yield from (document for _, document in zip(measured, YAML().load_all(text), strict=False))


@contextmanager
def _explained(origin: object) -> Iterator[None]:
    try:
        yield
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it is not UTF-8 text"
        if "mapping values" in cause:
            cause += "; indent with plain spaces"
        raise UserError(f"{origin}{where}: not valid YAML: {cause}") from None
    except (ValueError, TypeError, LookupError) as error:  # A date such as 2027-13-45, or a value that belies its tag.
        raise UserError(f"{origin}: not valid YAML: {error}; put text that looks like a date in quotes") from None


class _Size(NamedTuple):
    values: int
    characters: int
    depth: int


def _measured_documents(text: bytes, origin: object, most_values: int) -> Iterator[None]:
    """Pauses after each. An alias counts as if written out, since a few lines of them can stand for billions."""
    values, characters, anchors = 0, 0, dict[str, _Size]()
    unclosed: list[tuple[str, int, int]] = []  # The anchor, and the counts before it.
    deepest = [0]  # In the document, and in each unclosed list or mapping.
    for event in YAML().parse(text):
        if isinstance(event, events.DocumentEndEvent):
            yield
        elif isinstance(event, events.CollectionStartEvent):
            anchors[event.anchor] = _Size(0, 0, MAX_YAML_DEPTH + 1)  # Until it ends, an alias of it nests for ever.
            unclosed.append((event.anchor, values, characters))
            deepest.append(0)
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchors[anchor] = own = _Size(values - values_before, characters - characters_before, deepest.pop() + 1)
            deepest[-1] = max(deepest[-1], own.depth)
        elif isinstance(event, events.NodeEvent):
            if isinstance(event, events.ScalarEvent):
                anchors[event.anchor] = _Size(1, len(event.value), 0)
            own = anchors.get(event.anchor, _Size(1, 0, 0))
            values, characters = values + own.values, characters + own.characters
            deepest[-1] = max(deepest[-1], own.depth)
        for count, limit, what in (
            (values, most_values, "values"),
            (characters, MAX_YAML_BYTES, "characters"),
            (len(unclosed) + deepest[-1], MAX_YAML_DEPTH, "levels of nesting"),
        ):
            if count > limit:
                raise UserError(
                    f"{origin}, line {event.start_mark.line + 1}: over the limit of {limit:,} {what}, where an alias "
                    "counts as all that it stands for; is it the right file?"
                )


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


def remove_own(folder: Path, names: str) -> None:
    """Remove what rgbdgpu wrote in `folder`, and the folder if that leaves it empty. No link is followed.

    `names` is a regular expression for the files that it writes there, and for its folders, which end with a slash.
    """
    for path in [] if folder.is_symlink() else list(folder.glob("*")):
        if path.is_dir():
            if re.fullmatch(names, f"{path.name}/"):
                remove_own(path, names)
        elif re.fullmatch(rf"(?:\.\d+\.)?(?:{names})", path.name) and not path.is_symlink():  # Or a draft of one.
            path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{threading.get_native_id()}.{path.name}")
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
