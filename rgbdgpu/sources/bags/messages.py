"""ROS messages, and the images in them."""

import re
import struct
from functools import cache
from types import MappingProxyType
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rgbdgpu.core.errors import Unreadable
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.sources.bags import realsense, transports
from rgbdgpu.sources.bags.storage import Channel, Message
from rgbdgpu.sources.images import check_size, decode_color, decode_depth, raw_color, raw_depth

IMAGE_KINDS = ("Image", "CompressedImage")
DEPTH_TYPES = MappingProxyType(
    {"16uc1": "u2", "mono16": "u2", "16sc1": "i2", "32sc1": "i4", "32fc1": "f4", "64fc1": "f8"}
)
PACKAGES = MappingProxyType(
    {
        **dict.fromkeys((*IMAGE_KINDS, "CameraInfo"), "sensor_msgs"),
        **dict.fromkeys(("TFMessage", "tfMessage"), "tf2_msgs"),
        "Transform": "geometry_msgs",
        **dict.fromkeys(("Float32", "String"), "std_msgs"),
        "KeyValue": "diagnostic_msgs",
    }
)
_SYNONYMS = MappingProxyType({"8uc3": "bgr8", "8uc4": "bgra8", "yuv422": "uyvy", "yuv422_yuy2": "yuy2", "yuyv": "yuy2"})
_GREY16_PNG = re.compile(rb"\x89PNG.{20}\x10\0", re.DOTALL)
_PICTURE = re.compile(rb"\xff\xd8|\x89PNG|II\*\0|MM\0\*|BM|RIFF")
_COMPRESSED_DEPTH = struct.Struct("<iff")


def payload(channel: Channel, data: bytes | memoryview) -> bytes | memoryview:
    """ROS 2 and RealSense may compress each message by itself."""
    return transports.unpacked(data) if not channel.is_ros1 and data[:4] == transports.ZSTD else data


def parse(channel: Channel, data: bytes | memoryview) -> Any:
    types, name = _types(channel.is_ros1), f"{PACKAGES[channel.kind]}/msg/{channel.kind.replace('tf', 'TF')}"
    data = payload(channel, data)
    # Newer RealSense recorders end an image with four bytes that its type does not declare.
    for part in (data, memoryview(data)[:-4]):
        try:
            message: Any = types.deserialize_ros1(part, name) if channel.is_ros1 else types.deserialize_cdr(part, name)
        except (SerdeError, AssertionError, ValueError, IndexError, struct.error):
            continue
        is_packed = channel.kind == "CompressedImage" and message.format in ("zstd", "zlib")
        return transports.from_zstd(message) if is_packed else message
    raise Unreadable("is damaged")


def stamp_s(channel: Channel, message: Message) -> float:
    """The time in an image's header or, where that is not set, the time at which it was recorded."""
    start = bytes(message.data.read(12))
    if not channel.is_ros1 and start.startswith(transports.ZSTD):
        try:
            start = transports.unpacked(message.data.read(), 12)
        except Unreadable:
            start = b""
    start = start.ljust(12, b"\0")
    seconds, ns = struct.unpack_from("<II" if channel.is_ros1 or start[1] & 1 else ">II", start, 4)
    return seconds + ns / 1e9 or message.logged_s


def noted_stamp_s(channel: Channel, message: Message) -> float | None:
    """The time in a RealSense's metadata."""
    try:
        return realsense.stamp_s(payload(channel, message.data.read()))
    except Unreadable:
        return None


def encoding(image: Any) -> str:
    return (image.encoding if hasattr(image, "encoding") else image.format).lower()


def content(image: Any) -> str | None:
    """Whether it can be read as "depth" or as "color". A transport may publish an image that it has ruined."""
    name, start = encoding(image), bytes(image.data[:32])
    is_deep = name.partition(";")[0] in DEPTH_TYPES
    if "compresseddepth" in name:
        return "depth" if is_deep and len(start) > _COMPRESSED_DEPTH.size else None
    if is_deep if hasattr(image, "encoding") else _GREY16_PNG.match(start):
        return "depth"
    is_readable = hasattr(image, "encoding") or _PICTURE.match(start) or "jp" in name
    return "color" if is_readable and not (is_deep or name.startswith(("mono", "8uc1"))) else None


def depth_image(image: Any, lens: Lens, out: np.ndarray) -> np.ndarray:
    """Gives `out`, unless the numbers are of another type."""
    name = encoding(image)
    if hasattr(image, "encoding"):
        check_size(image.width, image.height, lens, "depth")
        if name not in DEPTH_TYPES:
            known = ", ".join(DEPTH_TYPES).upper()
            raise Unreadable(f"has the encoding {name!r:.30}, but depth must be one of {known}", misfit=True)
        return raw_depth(image.data, "<>"[bool(image.is_bigendian)] + DEPTH_TYPES[name], image.step, out)
    if "compresseddepth" not in name:
        return decode_depth(image.data, lens, out)
    if "rvl" in name:
        out[:] = transports.from_rvl(image.data[_COMPRESSED_DEPTH.size :], lens)
        steps = out
    else:
        steps = decode_depth(image.data[_COMPRESSED_DEPTH.size :], lens, out)
    if not name.startswith("32fc1"):
        return steps
    _, scale, offset = _COMPRESSED_DEPTH.unpack_from(image.data)  # The steps are those of the inverse depth.
    with np.errstate(all="ignore"):
        return np.where(steps > 0, scale / (steps.astype(np.float32) - offset), 0)


def color_image(image: Any, lens: Lens, shrink: int) -> np.ndarray:
    if not hasattr(image, "encoding"):
        return decode_color(image.data, lens, shrink)
    check_size(image.width, image.height, lens, "color")
    return raw_color(image.data, lens, _SYNONYMS.get(encoding(image), encoding(image)), shrink, image.step)


@cache
def _types(is_ros1: bool) -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return types
