"""A camera from a bag's CameraInfo messages and transforms."""

import math
import re
from typing import Any

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.bags.survey import Survey, Topic
from rgbdgpu.sources.lens_file import intrinsics, refuse_other_models

_REALSENSE = re.compile(r"((/device_\d+/sensor_\d+)/\w+)/image/data")
_REMEDY = "give the lenses in a camera.yaml, as source.camera=FILE"


def bag_camera(survey: Survey, depth: Topic, color: Topic | None, fps: float) -> Camera:
    document: dict[str, Any] = {"fps": fps, "depth": _lens(survey, depth) | {"unit_m": unit_m(survey, depth) or 0.001}}
    if color:
        pose = _color_from_depth(survey, depth, color)
        rigid = {"rotation_from_depth": pose[:3, :3].tolist(), "translation_from_depth_m": pose[:3, 3].tolist()}
        document["color"] = _lens(survey, color) | rigid
    return Camera.parse(document, f"{survey.origin}, its calibration")


def unit_m(survey: Survey, depth: Topic) -> float | None:
    """Only a RealSense bag states it."""
    device = _REALSENSE.fullmatch(depth.channel.topic)
    option = device and survey.first(f"{device[2]}/option/Depth Units/value", "Float32")
    return float(f"{option.data:.6g}") if option else None


def system_time_s(survey: Survey, depth: Topic) -> float:
    """A RealSense's own clock starts with the device, but it notes the computer's beside each image. Else 0."""
    note = survey.first(depth.channel.topic.removesuffix("data") + "metadata", "KeyValue")
    return (
        float(note.value) / 1000 if note and note.key == "system_time" and re.fullmatch(r"\d+\.?\d*", note.value) else 0
    )


def _lens(survey: Survey, topic: Topic) -> dict[str, Any]:
    base, _, image = re.sub(r"/compressed(Depth)?$", "", topic.channel.topic).rpartition("/")
    device = _REALSENSE.fullmatch(topic.channel.topic)
    name = f"{device[1]}/info/camera_info" if device else f"{base}/camera_info"
    if (info := survey.first(name, "CameraInfo") or survey.first(name.lstrip("/"), "CameraInfo")) is None:
        raise UserError(f"{survey.origin}: has no calibration on {name}; {_REMEDY}")
    origin = f"{survey.origin}, {name}"
    matrix, distortion, projection = (getattr(info, key if topic.channel.is_ros1 else key.lower()) for key in "KDP")
    if "rect" in image and projection.any():
        matrix, distortion = projection.reshape(3, 4)[:, :3].ravel(), np.zeros(0)
    else:
        refuse_other_models(info.distortion_model, origin)
    if not matrix.any():
        raise UserError(f"{origin}: the camera was not calibrated; {_REMEDY}")
    lens = {"width": info.width, "height": info.height, "distortion": distortion.tolist() if distortion.any() else ()}
    return lens | intrinsics(matrix.tolist(), origin)


def _color_from_depth(survey: Survey, depth: Topic, color: Topic) -> np.ndarray:
    devices = [_REALSENSE.fullmatch(topic.channel.topic) for topic in (depth, color)]
    poses = [device and survey.first(f"{device[1]}/tf/0", "Transform") for device in devices]
    if all(poses):  # Each takes points from a common reference to its stream.
        return _matrix(poses[1]) @ _inverse(_matrix(poses[0]))
    names = [topic.first[0].header.frame_id.lstrip("/") for topic in (depth, color)]
    (depth_root, root_from_depth), (color_root, root_from_color) = (_from_frame(survey, name) for name in names)
    if depth_root != color_root:
        raise UserError(
            f"{survey.origin}: no transform on /tf_static or /tf leads from {names[0]} to {names[1]}; "
            f"{_REMEDY}, or track without colour: source.color_topic=none"
        )
    return _inverse(root_from_color) @ root_from_depth


def _from_frame(survey: Survey, frame: str) -> tuple[str, np.ndarray]:
    """The root of the frame's tree, and the transform to it."""
    topics = (topic for topic in survey.topics.values() if topic.channel.kind.lower() == "tfmessage")
    links = (link for topic in topics for message in topic.first for link in message.transforms)
    parents, matrix = {link.child_frame_id.lstrip("/"): link for link in links}, np.eye(4)
    while link := parents.pop(frame, None):
        frame, matrix = link.header.frame_id.lstrip("/"), _matrix(link.transform) @ matrix
    return frame, matrix


def _matrix(transform: Any) -> np.ndarray:
    turn, shift, matrix = transform.rotation, transform.translation, np.eye(4)
    axis = np.array([turn.x, turn.y, turn.z])
    length = math.hypot(*axis)
    matrix[:3, :3] = cv2.Rodrigues(axis / (length or 1) * 2 * np.arctan2(length, turn.w))[0]
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def _inverse(rigid: np.ndarray) -> np.ndarray:
    return np.block([[rigid[:3, :3].T, -rigid[:3, :3].T @ rigid[:3, 3:]], [rigid[3:]]])
