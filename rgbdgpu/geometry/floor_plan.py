"""The picture that a site's `floor_plan` names: read upright and on white, and laid on the floor."""

import io
import warnings
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small
from rgbdgpu.geometry.site import FloorPlan

MAX_PICTURE_BYTES, MAX_PICTURE_PIXELS = 50_000_000, 150_000_000
"""An A0 sheet at 300 dpi has 140 million pixels."""
_KEPT_SIDE_PX = 4096
_STRIP_ROWS = 64
_WHITE = (255, 255, 255)


class Picture(NamedTuple):
    image: np.ndarray
    """BGR. A large picture is shrunk."""
    size_px: tuple[int, int]
    """Its own width and height, to which a plan's points refer."""


def decode_picture(data: bytes, origin: object) -> Picture:
    too_large = UserError(f"{origin}: has over {MAX_PICTURE_PIXELS / 1e6:g} million pixels; export the plan smaller")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image:
            width, height = image.size
            if width * height > MAX_PICTURE_PIXELS:
                raise too_large
            image.draft(None, (_KEPT_SIDE_PX // 2, _KEPT_SIDE_PX // 2))  # A JPEG can be decoded smaller.
            small, orientation = _small_on_white(image), image.getexif().get(ExifTags.Base.Orientation, 1)
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise UserError(f"{origin}: is not a PNG or JPEG picture; export the plan as one") from None
    except (OSError, SyntaxError, ValueError):
        raise UserError(f"{origin}: the picture is damaged or cut off; export it again") from None
    small.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(small, in_place=True)
    size_px = (height, width) if orientation in range(5, 9) else (width, height)
    return Picture(cv2.cvtColor(np.asarray(small), cv2.COLOR_RGB2BGR), size_px)


def _small_on_white(image: Image.Image) -> Image.Image:
    """Strip by strip, so that a large picture is never copied whole."""
    shrink = -(-max(image.size) // _KEPT_SIDE_PX)
    small = Image.new("RGB", (-(-image.width // shrink), -(-image.height // shrink)), _WHITE)
    for top in range(0, image.height, _STRIP_ROWS * shrink):
        strip = image.crop((0, top, image.width, min(top + _STRIP_ROWS * shrink, image.height)))
        if strip.mode.startswith("I"):  # Pillow would clip 16-bit greys to white.
            strip = Image.fromarray((np.asarray(strip) >> 8).astype(np.uint8))
        strip = strip.convert("RGBA").reduce(shrink)
        small.paste(strip, (0, top // shrink), strip)
    return small


def read_picture(path: Path) -> Picture:
    try:
        return _picture_at(path, path.is_file() and path.stat().st_mtime_ns)
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror})") from None


@lru_cache(2)
def _picture_at(path: Path, changed_ns: int) -> Picture:
    return decode_picture(read_small(path, MAX_PICTURE_BYTES), path)


def why_unplaced(plan: FloorPlan, picture: Picture) -> str | None:
    if not plan.points_m:
        return "it has no scale and place yet"
    if plan.size_px and plan.size_px != picture.size_px:
        now, then = ("x".join(map(str, size)) for size in (picture.size_px, plan.size_px))
        return f"it has {now} pixels, but its points were matched on a picture of {then}"
    return None


def laid_on_floor(plan: FloorPlan, corner_m: np.ndarray, px_per_m: float, size_px: tuple[int, int]) -> np.ndarray:
    """The floor from its top left `corner_m` on, as a BGR image with x right and y up, white beyond the picture."""
    picture, world_from_image = read_picture(plan.image), plan.world_from_image
    if (cause := why_unplaced(plan, picture)) or world_from_image is None:
        raise UserError(f"{plan.image}: {cause}; match two of its points on the page of 'rgbdgpu site'")
    matrix = (world_from_image - np.outer(corner_m, (0, 0, 1))) * [[px_per_m], [-px_per_m]]
    # Warping alone would skip thin walls.
    shown_px = np.ceil(np.multiply(picture.size_px, np.hypot(*matrix[:, 0]))).clip(1, picture.image.shape[1::-1])
    image = cv2.resize(picture.image, shown_px.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    matrix[:, :2] *= picture.size_px / shown_px
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from the middle of a pixel.
    return cv2.warpAffine(image, matrix, size_px, borderValue=_WHITE)
