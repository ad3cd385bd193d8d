"""One lens, or its pose, from a calibration file of OpenCV (YAML, XML) or ROS (YAML, INI)."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import MAX_YAML_BYTES, read_small, yaml_documents

_MATRIX = re.compile(r"(?:cameramatrix|intrinsicmatrix|intrinsics?|mtx|k|m)(\d?)")
_DISTORTION = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d")
_ROTATION = ("rvec", "rvecs", "rotationvector", "rotationvalues", "rotationmatrix", "rotation", "r")
_TRANSLATION = ("tvec", "tvecs", "translationvector", "translationvalues", "translation", "t")
_PINHOLE_MODELS = (
    *("plumbbob", "rationalpolynomial", "radtan", "none"),
    *("brownconrady", "modifiedbrownconrady", "inversebrownconrady"),
)


def read_lens(
    path: Path, number: object = None, with_distortion: bool = True, named_in: str = "camera.yaml"
) -> dict[str, Any]:
    """The keys of a `camera.yaml` block that the file gives. `number` picks a camera of a stereo file."""
    entries = _entries(path)
    matrices = {match[1]: key for key in entries if (match := _MATRIX.fullmatch(key))}
    if not matrices:
        raise UserError(f"{path}: holds no camera matrix; it must be a calibration file of OpenCV or ROS")
    if (suffix := str(number) if number is not None else min(matrices) if len(matrices) == 1 else "?") not in matrices:
        choice = " or ".join(sorted(matrices))
        remedy = f"choose one with 'calibration_camera: {choice}'" if choice else "remove 'calibration_camera'"
        cameras = "cameras" if len(matrices) > 1 else "camera"
        raise UserError(f"{path}: holds {len(matrices)} {cameras}; {remedy} in {named_in}")

    def numbers(names: Iterable[str]) -> list[float]:
        key = next((key for name in names for key in (name + suffix, name) if key in entries), None)
        return _numbers(entries[key], f"{path}: {key}") if key else []

    lens: dict[str, Any] = intrinsics(numbers([matrices[suffix]]), str(path))
    size = numbers(["imagewidth", "width"]) + numbers(["imageheight", "height"]) or numbers(["imagesize"])
    lens |= {"width": size[0], "height": size[1]} if len(size) == 2 else {}
    roi = {_folded(key): value for key, value in roi.items()} if isinstance(roi := entries.get("roi"), dict) else {}
    region = _numbers([roi.get(key, 0) for key in ("xoffset", "yoffset", "width", "height")], f"{path}: roi")
    binning = _numbers([entries.get(key, 0) for key in ("binningx", "binningy")], f"{path}: binning")
    lens = reduced(lens, region, binning)
    model = "fisheye" if any(numbers(["fisheyemodel"])) else str(entries.get("distortionmodel") or "")
    refuse_other_models(model, str(path))
    if with_distortion:
        lens["distortion"] = distortion = numbers(_DISTORTION)
        if not distortion and entries.get("d") != []:
            raise UserError(f"{path}: holds no distortion coefficients; give 'distortion' in {named_in} ([] for none)")
        if len(distortion) == 4 and any(distortion) and not model:
            raise UserError(
                f"{path}: four distortion coefficients usually mean OpenCV's fisheye model, which cannot be used; "
                f"if they are k1, k2, p1 and p2, copy them to 'distortion' in {named_in}"
            )
    return lens


def holds_lens(path: Path) -> bool:
    return any(map(_MATRIX.fullmatch, _entries(path)))


def read_pose(path: Path) -> tuple[list[float], list[float]]:
    """The numbers of the rotation and of the translation; none for what the file lacks."""
    entries = _entries(path)
    keys = [next((name for name in names if name in entries), None) for names in (_ROTATION, _TRANSLATION)]
    rotation, translation = (_numbers(entries[key], f"{path}: {key}") if key else [] for key in keys)
    return rotation, translation


def intrinsics(matrix: list[float], origin: str) -> dict[str, float]:
    """Of a camera matrix, given row by row."""
    if len(matrix) != 9 or any(abs(matrix[place]) > 1e-6 for place in (1, 3, 6, 7)) or matrix[8] != 1:
        raise UserError(
            f"{origin}: the camera matrix is not [fx 0 cx; 0 fy cy; 0 0 1]; check its order and its numbers"
        )
    return {"fx": matrix[0], "fy": matrix[4], "cx": matrix[2], "cy": matrix[5]}


def reduced(lens: dict[str, Any], region: Sequence[float], binning: Sequence[float]) -> dict[str, Any]:
    """ROS calibrates the whole sensor. An image shows its `region` (left, top, width, height; 0 for all), binned."""
    lens = dict(lens)
    for axis, side, start, length, factor in zip("xy", ("width", "height"), region, region[2:], binning, strict=False):
        factor = max(factor, 1)
        lens[f"f{axis}"], lens[f"c{axis}"] = lens[f"f{axis}"] / factor, (lens[f"c{axis}"] - start) / factor
        if length or (side in lens and factor > 1):
            lens[side] = (length or lens[side]) // factor
    return lens


def refuse_other_models(model: str, origin: str) -> None:
    if model and _folded(model) not in _PINHOLE_MODELS:
        raise UserError(
            f"{origin}: the lens model {model!r:.40} cannot be used, nor can any fisheye model; "
            "calibrate with the pinhole model (plumb_bob or rational_polynomial), or undistort the images"
        )


def _entries(path: Path) -> dict[str, Any]:
    data, suffix = read_small(path, MAX_YAML_BYTES), path.suffix.lower()
    try:
        if suffix == ".xml":
            return _unique(
                ((node.tag, node.findtext("data", node.text)) for node in ElementTree.XML(data.strip())), path
            )
        if suffix in (".ini", ".txt"):
            return _unique(_ini_entries(data.decode("utf-8-sig")), path)
        # OpenCV's first line is not YAML. An echoed ROS topic has a document for each message.
        document = next(filter(None, yaml_documents(data.replace(b"%YAML:1.0", b"", 1), path)), None)
        return _unique(document.items() if isinstance(document, dict) else (), path)
    except UnicodeError:
        raise UserError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path}: not valid XML: {error}") from None


def _ini_entries(text: str) -> list[tuple[str, str]]:
    """A name on one line, and its numbers on the next ones. A stereo file repeats the names, which get numbers."""
    entries: list[list[str]] = []
    for line in (line.partition("#")[0].strip() for line in text.splitlines()):
        if line[:1].isalpha():
            entries.append([_folded(line)])
        elif entries and not line.startswith("["):
            entries[-1].append(line)
    stereo = sum(name == "cameramatrix" for name, *_ in entries) > 1
    seen: dict[str, int] = {}
    named = []
    for name, *lines in entries:
        seen[name] = seen.get(name, 0) + 1
        named.append((f"{name}{seen[name] if stereo else ''}", " ".join(lines)))
    return named


def _unique(items: Iterable[tuple[Any, Any]], path: Path) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in items:
        if entries.setdefault(_folded(key), value) is not value:
            raise UserError(f"{path}: {key} is given twice; remove one")
    return entries


def _folded(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def _numbers(value: Any, origin: str) -> list[float]:
    if isinstance(value, dict):
        value = next((part for key, part in value.items() if _folded(key) == "data"), None)
    rows = value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]
    numbers = []
    for word in (word for row in rows[:32] for word in (row[:32] if isinstance(row, list) else [row])):
        try:
            numbers.append(float(word))
        except (TypeError, ValueError, OverflowError):
            shown = repr(word[:30]) if isinstance(word, str) else "something"
            raise UserError(f"{origin} holds {shown} in place of a number; write numbers like 525.5") from None
    return numbers
