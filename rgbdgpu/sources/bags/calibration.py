"""A camera from a bag's CameraInfo messages and transforms."""

import math
from typing import Any

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.bags.realsense import STREAM, number
from rgbdgpu.sources.bags.survey import BagSurvey, Topic
from rgbdgpu.sources.lens_file import intrinsics, reduced, refuse_other_models

_REMEDY = "give the lenses in a camera.yaml, as source.camera=FILE"


def bag_camera(survey: BagSurvey, depth: Topic, color: Topic | None, fps: float) -> Camera:
    document: dict[str, Any] = {"fps": fps, "depth": _lens(survey, depth) | {"unit_m": unit_m(survey, depth) or 0.001}}
    if color:
        pose = _color_from_depth(survey, depth, color)
        rigid = {"rotation_from_depth": pose[:3, :3].tolist(), "translation_from_depth_m": pose[:3, 3].tolist()}
        document["color"] = _lens(survey, color) | rigid
    return Camera.parse(document, f"{survey.origin}, its calibration")


def unit_m(survey: BagSurvey, depth: Topic) -> float | None:
    """Only a RealSense states it: beside each image, or as an option whose name has changed over the years."""
    if not (stream := STREAM.match(depth.channel.topic)):
        return None
    options = (survey.topics.get(f"{stream[1]}/option/Depth{space}Units/value") for space in "_ ")
    stated = [getattr(message, "data", None) for option in options if option for message in option.first]
    values = map(number, [survey.notes(f"{stream[0]}/image/metadata").get("depth_units"), *stated])
    return next((float(f"{value:.6g}") for value in values if value > 0), None)


def serial(survey: BagSurvey, depth: Topic) -> str:
    """A RealSense notes its own. In other bags, cameras are told apart by their topics."""
    stream = STREAM.match(depth.channel.topic)
    return (stream and survey.notes(f"{stream[2]}/info").get("Serial Number")) or depth.name.lstrip("/")


def system_time_s(survey: BagSurvey, depth: Topic) -> float:
    """A RealSense's own clock starts with the device, but it notes the computer's beside each image. Else 0."""
    return number(survey.notes(depth.name.removesuffix("data") + "metadata").get("system_time")) / 1000


def _lens(survey: BagSurvey, topic: Topic) -> dict[str, Any]:
    base, _, image = topic.name.rpartition("/")
    name = f"{base}/camera_info"
    if stream := STREAM.match(topic.name):
        if noted := survey.notes(f"{stream[0]}/camera_info"):
            return _noted_lens(noted, f"{survey.origin}, {stream[0]}/camera_info")
        name = name if name in survey.topics else f"{stream[0]}/info/camera_info"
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
    lens |= intrinsics(matrix.tolist(), origin)
    if [getattr(topic.first[0], side, None) for side in ("width", "height")] == [info.width, info.height]:
        return lens  # Some drivers state their binning, but have applied it already.
    region = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
    return reduced(lens, region, (info.binning_x, info.binning_y))


def _noted_lens(noted: dict[str, str], origin: str) -> dict[str, Any]:
    refuse_other_models(noted.get("model", ""), origin)
    keys = {"width": "width", "height": "height", "fx": "fx", "fy": "fy", "cx": "ppx", "cy": "ppy"}
    distortion = [number(word) for word in noted.get("coeffs", "").split(",")]
    return {ours: noted.get(theirs) for ours, theirs in keys.items()} | {
        "distortion": distortion if any(distortion) else ()
    }


def _realsense_poses(survey: BagSurvey, topic: Topic) -> dict[str, np.ndarray]:
    """By reference. Each takes points from that to the stream."""
    stream, poses = STREAM.match(topic.name), {}
    for name, own in survey.topics.items():
        if stream and own.first and name.startswith(prefix := f"{stream[0]}/tf/"):
            noted = survey.notes(name)
            turn, shift = (list(map(number, noted.get(key, "").split(","))) for key in ("rotation", "translation"))
            if own.channel.kind == "Transform":
                poses[name.removeprefix(prefix)] = _matrix(own.first[0])
            elif (len(turn), len(shift)) == (9, 3):  # The rotation goes by columns.
                poses[name.removeprefix(prefix)] = np.vstack([np.reshape(turn + shift, (4, 3)).T, [0, 0, 0, 1]])
    return poses


def _color_from_depth(survey: BagSurvey, depth: Topic, color: Topic) -> np.ndarray:
    of_depth, of_color = _realsense_poses(survey, depth), _realsense_poses(survey, color)
    for reference in sorted(of_depth.keys() & of_color.keys()):
        return of_color[reference] @ _inverse(of_depth[reference])
    names = [topic.first[0].header.frame_id.lstrip("/") for topic in (depth, color)]
    (depth_root, root_from_depth), (color_root, root_from_color) = (_from_frame(survey, name) for name in names)
    if depth_root != color_root:
        raise UserError(
            f"{survey.origin}: no transform on /tf_static or /tf leads from {names[0]} to {names[1]}; "
            f"{_REMEDY}, or track without colour: source.color_topic=none"
        )
    return _inverse(root_from_color) @ root_from_depth


def _from_frame(survey: BagSurvey, frame: str) -> tuple[str, np.ndarray]:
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
