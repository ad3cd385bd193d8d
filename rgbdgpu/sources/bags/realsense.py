"""What RealSense's recorder notes beside the images: as ROS messages in a .bag, and as `key=value;` text in a .db3."""

import math
import re
from contextlib import suppress
from typing import Any

STREAM = re.compile(r"((/device_\d+)/sensor_\d+)/\w+(?=/image/(data|metadata))")
"""Matches the stream of a topic. Its groups are the sensor and the device."""
_TIMESTAMP = re.compile(rb"[\0;]timestamp=(\d+\.?\d*)")


def notes(messages: list[Any]) -> dict[str, str]:
    """The first value of each key."""
    found: dict[str, str] = {}
    for message in messages:
        if hasattr(message, "key"):
            found.setdefault(message.key, message.value)
        elif isinstance(text := getattr(message, "data", None), str):
            found = dict(entry.partition("=")[::2] for entry in text.split(";")) | found
    return found


def number(text: object) -> float:
    """0 if it is none."""
    with suppress(TypeError, ValueError):
        if math.isfinite(value := float(text)):  # type: ignore[arg-type]
            return value
    return 0.0


def stamp_s(metadata: bytes | memoryview) -> float | None:
    """When the image before this message was taken. Its own header in a .db3 tells only when it was written."""
    match = _TIMESTAMP.search(metadata)
    return number(match[1]) / 1000 if match else None
