"""Change some keys of a YAML file that a person also edits."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq
from ruamel.yaml.reader import Reader

from rgbdgpu.core.files import replacing


def edit_yaml(path: Path, changes: dict[str, Any], footnotes: dict[str, str]) -> None:
    """Set these keys at the top of the file.

    The keys in `footnotes` are not for reading. New keys go above them, and each gets its text as a comment.
    """
    with editing(path, footnotes) as document:
        for name, value in changes.items():
            set_key(document, name, value, footnotes)


def set_key(block: CommentedMap, name: str, value: Any, footnotes: Container[str] = ()) -> None:
    """Whatever its letter case in the file. An empty value removes it."""
    key = next((key for key in block if key.strip().lower() == name), name)
    if not value:
        block.pop(key, None)
    elif key in block or name in footnotes:
        block[key] = _merged(block.get(key), value)
    else:
        place = next((place for place, other in enumerate(block) if other in footnotes), len(block))
        block.insert(place, key, _merged(None, value))


@contextmanager
def editing(path: Path, footnotes: dict[str, str], to: Path | None = None) -> Iterator[CommentedMap]:
    """Gives what the file holds, and then writes it back, or to the file `to`, with all its comments."""
    yaml, before, after = YAML(), "", io.StringIO()
    yaml.width, yaml.preserve_quotes = 1 << 20, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    if path.exists():
        before = path.read_text(Reader(path.read_bytes()).encoding).removeprefix("\ufeff")
    yield (document := yaml.load(before) or CommentedMap())
    path = (to or path).resolve()
    if document:
        yaml.dump(document, after)
    text = _with_comments_of(before, after.getvalue())
    for key, note in footnotes.items():
        text = re.sub(f"(?m)^(?={key}:)", f"# {note}\n", text.replace(f"# {note}\n", ""))
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
        if path.exists():
            shutil.copymode(path, draft)


def _merged(old: Any, new: Any) -> Any:
    """`new`, made of the parts of `old` that it shares, since those know their layout."""
    if _plain(old) == _plain(new):
        return old
    if isinstance(new, dict):
        parts = old if isinstance(old, dict) else {}
        merged = CommentedMap((key, _merged(parts.get(key), value)) for key, value in new.items())
        if not any(isinstance(value, tuple | list | dict) for value in new.values()):
            merged.fa.set_flow_style()
        return merged
    if isinstance(new, tuple | list):
        items = CommentedSeq(_merged(None, item) for item in new)
        if not isinstance(new[0], tuple | list) or not isinstance(new[0][0], tuple | list):
            items.fa.set_flow_style()  # A shape takes one line.
        return items
    return new


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, tuple | list) else value


def _with_comments_of(before: str, after: str) -> str:
    """ruamel drops a comment together with the value before it. Put each such comment back where it was."""
    old, new = _split(before), _split(after)
    lost = Counter(comment.strip() for _, comment in old) - Counter(comment.strip() for _, comment in new)
    lines, above = [code + comment for code, comment in new], [""] * (len(new) + 1)
    old_keys, new_keys = ([code.partition(":")[0].strip() for code, _ in text] for text in (old, new))
    for _, old_from, old_to, place, new_to in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
        for code, comment in old[old_from:old_to]:
            if comment and lost[comment.strip()] > 0:
                lost[comment.strip()] -= 1
                if code and place < new_to and not new[place][1]:
                    lines[place] += comment
                else:
                    above[place] += f"{comment.strip() if code else comment}\n"
            place += place < new_to and bool(code) == bool(new[place][0])
    return "".join(f"{comments}{line}\n" for comments, line in zip(above, lines, strict=False)) + above[-1]


def _split(text: str) -> list[tuple[str, str]]:
    """Each line's YAML and its comment. The scanner tells which # is part of a name."""
    lines = text.removesuffix("\n").split("\n") if text else []
    ends = [0] * (len(lines) + 1)
    for token in YAML(typ="safe", pure=True).scan(text):
        start, end = token.start_mark, token.end_mark
        ends[start.line : end.line] = map(len, lines[start.line : end.line])
        if end.index > start.index:
            ends[end.line] = end.column
    return [(line[:end], line[end:] * ("#" in line[end:])) for line, end in zip(lines, ends, strict=False)]
