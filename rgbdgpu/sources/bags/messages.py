"""ROS messages, and the images in them."""

import struct
from functools import cache
from types import MappingProxyType
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rgbdgpu.geometry.camera import DepthLens, Lens
from rgbdgpu.sources.bags.storage import Channel, Message
from rgbdgpu.sources.images import Unreadable, check_size, decode_color, decode_depth, raw_color, raw_depth

IMAGE_KINDS = ("Image", "CompressedImage")
DEPTH_TYPES = MappingProxyType({"16uc1": "u2", "mono16": "u2", "32fc1": "f4"})
PACKAGES = MappingProxyType(
    {
        **dict.fromkeys((*IMAGE_KINDS, "CameraInfo"), "sensor_msgs"),
        **dict.fromkeys(("TFMessage", "tfMessage"), "tf2_msgs"),
        "Transform": "geometry_msgs",
        "Float32": "std_msgs",
        "KeyValue": "diagnostic_msgs",
    }
)
_SYNONYMS = MappingProxyType({"8uc3": "bgr8", "8uc4": "bgra8", "yuv422": "uyvy", "yuv422_yuy2": "yuy2", "yuyv": "yuy2"})
_COMPRESSED_DEPTH = struct.Struct("<iff")


def parse(channel: Channel, data: bytes | memoryview) -> Any:
    types, name = _types(channel.is_ros1), f"{PACKAGES[channel.kind]}/msg/{channel.kind.replace('tf', 'TF')}"
    # Newer RealSense recorders end an image with four bytes that its type does not declare.
    for part in (data, memoryview(data)[:-4]):
        try:
            return types.deserialize_ros1(part, name) if channel.is_ros1 else types.deserialize_cdr(part, name)
        except (SerdeError, AssertionError, ValueError, IndexError, struct.error):
            continue
    raise Unreadable("is damaged")


def stamp_s(channel: Channel, message: Message) -> float:
    """The time in an image's header or, where that is not set, the time at which it was recorded."""
    start = bytes(message.data.read(12)).ljust(12, b"\0")
    seconds, ns = struct.unpack_from("<II" if channel.is_ros1 or start[1] & 1 else ">II", start, 4)
    return seconds + ns / 1e9 or message.logged_s


def encoding(image: Any) -> str:
    return (image.encoding if hasattr(image, "encoding") else image.format).lower()


def depth_image(image: Any, lens: DepthLens) -> np.ndarray:
    name = encoding(image)
    if hasattr(image, "encoding"):
        check_size(image.width, image.height, lens, "depth")
        if name not in DEPTH_TYPES:
            raise Unreadable(f"has the encoding {name!r:.30}, but depth must be 16UC1, mono16 or 32FC1", misfit=True)
        return raw_depth(image.data, lens, "<>"[bool(image.is_bigendian)] + DEPTH_TYPES[name], image.step)
    if "rvl" in name:
        raise Unreadable("is compressed as RVL, which cannot be read; republish it as raw or PNG", misfit=True)
    if "compresseddepth" not in name:
        return decode_depth(image.data, lens)
    steps = decode_depth(image.data[_COMPRESSED_DEPTH.size :], lens)
    if not name.startswith("32fc1"):
        return steps
    _, scale, offset = _COMPRESSED_DEPTH.unpack_from(image.data)  # The steps are those of the inverse depth.
    with np.errstate(all="ignore"):
        depth_m = np.where(steps > 0, scale / (steps.astype(np.float32) - offset), 0)
    return raw_depth(depth_m.tobytes(), lens, "f4")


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
