"""A sensor's lenses, as `camera.yaml` states them. Camera frames are x right, y down, z forward."""

from typing import Self

import cv2
import numpy as np
from pydantic import Field, field_validator, model_validator

from rgbdgpu.core.schema import Schema

Vector = tuple[float, float, float]
MAX_SIDE_PX = 4096


class Lens(Schema):
    width: int = Field(ge=16, le=MAX_SIDE_PX)
    height: int = Field(ge=16, le=MAX_SIDE_PX)
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    max_radius: float | None = Field(default=None, gt=0)
    """The calibration holds for rays this far from the axis at z = 1, and no farther."""

    @field_validator("fx", "fy")
    @classmethod
    def _in_pixels(cls, focal_px: float) -> float:
        if focal_px < 10:
            raise ValueError("give the focal length in pixels, not in millimetres; it is about the image's width")
        return focal_px

    @field_validator("distortion")
    @classmethod
    def _known_model(cls, distortion: tuple[float, ...]) -> tuple[float, ...]:
        if len(distortion) in (1, 2, 3, 6, 7) or any(distortion[8:]):
            raise ValueError("give 4, 5 or 8 numbers in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6")
        return distortion

    @model_validator(mode="after")
    def _centre_in_image(self) -> Self:
        if not (0 < self.cx < self.width and 0 < self.cy < self.height):
            raise ValueError(f"cx, cy = {self.cx:g}, {self.cy:g} lies outside the {self.width}x{self.height} image")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """Of its images, as arrays."""
        return self.height, self.width

    @property
    def coefficients(self) -> np.ndarray:
        """k1, k2, p1, p2, k3, k4, k5, k6."""
        return np.array((*self.distortion, *[0.0] * 8)[:8])

    def shrunk(self, shrink: int) -> Self:
        """The lens of images in which each pixel stands for a block of `shrink` x `shrink` pixels."""
        size = {"width": -(-self.width // shrink), "height": -(-self.height // shrink)}
        focal = {"fx": self.fx / shrink, "fy": self.fy / shrink}
        centre = {"cx": (self.cx - (shrink - 1) / 2) / shrink, "cy": (self.cy - (shrink - 1) / 2) / shrink}
        return self.model_copy(update=size | focal | centre)

    def resized(self, width: int, height: int) -> Self:
        x, y = width / self.width, height / self.height
        centre = {"cx": (self.cx + 0.5) * x - 0.5, "cy": (self.cy + 0.5) * y - 0.5}
        return self.model_copy(update={"width": width, "height": height, "fx": self.fx * x, "fy": self.fy * y} | centre)

    def project(self, points_m: np.ndarray) -> np.ndarray:
        """Camera-frame points (..., 3) to pixels (..., 2)."""
        return np.stack(
            self.project_rays(points_m[..., 0] / points_m[..., 2], points_m[..., 1] / points_m[..., 2]), axis=-1
        )

    def project_rays(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and rows of the rays (x, y, 1)."""
        k1, k2, p1, p2, k3, k4, k5, k6 = self.coefficients
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return self.fx * u + self.cx, self.fy * v + self.cy

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) to rays (..., 3) with z = 1; NaN where the lens model has no inverse."""
        plane = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if any(self.distortion):
            until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-8)
            same = np.eye(3)
            flat = cv2.undistortPointsIter(plane.reshape(-1, 1, 2), same, self.coefficients, same, same, until)
            plane = flat.reshape(plane.shape)
        rays = np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)
        if any(self.distortion):
            rays[~(np.abs(self.project(rays) - pixels).max(axis=-1) < 0.01)] = np.nan
        if self.max_radius:
            rays[np.hypot(plane[..., 0], plane[..., 1]) > self.max_radius] = np.nan
        return rays

    def widest_r2(self) -> float:
        """The squared tangent of the widest angle in view. Beyond it the lens model may fold back into the image."""
        corners = np.array([[0, 0], [self.width, 0], [0, self.height], [self.width, self.height]]) - 0.5
        pixels = np.linspace((self.cx, self.cy), corners, 64)
        return float(np.nanmax((self.unproject(pixels)[..., :2] ** 2).sum(axis=-1)))

    def rays(self) -> np.ndarray:
        """The ray of every pixel, (height, width, 3). Times the pixel's depth, it is the point seen."""
        return self.unproject(np.stack(np.meshgrid(np.arange(self.width), np.arange(self.height)), axis=-1))


class DepthLens(Lens):
    unit_m: float = Field(gt=0)


class ColorLens(Lens):
    rotation_from_depth: tuple[Vector, Vector, Vector] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    translation_from_depth_m: Vector = (0, 0, 0)

    @model_validator(mode="after")
    def _rigid_and_near(self) -> Self:
        rotation = np.array(self.rotation_from_depth)
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) or np.linalg.det(rotation) < 0:
            raise ValueError("rotation_from_depth is not a rotation matrix")
        if np.linalg.norm(self.translation_from_depth_m) > 1:
            raise ValueError("translation_from_depth_m is longer than 1 m; give it in metres")
        return self

    @property
    def color_from_depth(self) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation_from_depth, self.translation_from_depth_m
        return matrix


class Camera(Schema):
    fps: float = Field(gt=0, le=1000)
    depth: DepthLens
    color: ColorLens | None = None

    @property
    def color_lens(self) -> ColorLens:
        """The lens of the colour images: without a `color` block they are registered to the depth."""
        return self.color or ColorLens(**self.depth.model_dump(exclude={"unit_m"}))
