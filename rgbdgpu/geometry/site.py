"""Facts about a place, as `site.yaml` states them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml, require_utf8
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.outline import Outline, StoredOutline
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site_text import edit_yaml

MAX_CORNERS, MAX_SHAPES = 1000, 1000
FARTHEST_M = 100
TRACKED_WITH = ("area", "exclusions", "entrances")
"""The facts that decide the tracks, beside the pose and the mesh."""
COUNTED_WITH = ("zones", "lines", "time_zone", "name", "store", "doors", "staff_zones", "queues")
"""Those that can be applied afterwards."""
_FOOTNOTES = {"outline": "What the camera saw of the room. To use this file for another camera, delete the next line."}


def _in_metres(point: tuple[float, float]) -> tuple[float, float]:
    if max(map(abs, point)) > FARTHEST_M:
        raise ValueError(f"{list(point)} is over {FARTHEST_M} m from the origin; give metres on the floor, not pixels")
    return point


Point = Annotated[tuple[float, float], AfterValidator(_in_metres)]


def _enclosing(corners: tuple[Point, ...]) -> tuple[Point, ...]:
    starts = np.array(corners) @ [1, 1j]
    edges = np.roll(starts, -1) - starts
    sides = [(edges.conj()[:, None] * (ends - starts[:, None])).imag for ends in (starts, starts + edges)]
    straddles = sides[0] * sides[1] < -1e-12
    if (straddles & straddles.T).any() or cv2.contourArea(np.array(corners, np.float32)) < 1e-4:
        raise ValueError("the polygon crosses itself or encloses nothing; list its corners in order round the edge")
    return corners


Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_enclosing)]


def _two(ends: Any) -> Any:
    if isinstance(ends, list | tuple) and len(ends) != 2:
        raise ValueError("a line has two ends; write it as [[x, y], [x, y]]")
    return ends


def _apart(ends: tuple[Point, Point]) -> tuple[Point, Point]:
    if ends[0] == ends[1]:
        raise ValueError("the line's two ends are the same place; move them apart")
    return ends


Line = Annotated[tuple[Point, Point], BeforeValidator(_two), AfterValidator(_apart)]
Name = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]


def _as_typed(name: Any) -> Any:
    """YAML makes numbers, dates and truth values of 007, 1.10, 2027-01-05 and true."""
    if name is None or isinstance(name, list | tuple | dict):
        raise ValueError("give one name here, of a zone or a line that the site has")
    if not isinstance(name, str) and type(name) is not int:
        raise ValueError(f"the name read as {name} is not plain text; put it in quotes")
    return str(name)


def _listed(names: Any) -> Any:
    return names if isinstance(names, list | tuple) else () if names is None else [names]


Reference = Annotated[str, BeforeValidator(_as_typed)]
"""The name of a zone or a line, always as text."""
References = Annotated[
    tuple[Reference, ...], BeforeValidator(_listed), AfterValidator(lambda names: tuple(dict.fromkeys(names)))
]


class Queue(Schema):
    wait: Reference
    """The zone in which customers wait."""
    service: Reference
    """The zone in which they stand while they are served."""

    @model_validator(mode="after")
    def _has_two_zones(self) -> Self:
        if self.wait == self.service:
            raise ValueError(f"wait and service are both {self.wait}; draw a zone for each")
        return self


class FloorPlan(Schema):
    """The user's picture of the store from above. Two of its points, matched to the floor, give its scale and place."""

    image: Path
    """In a site file, relative to that file."""
    size_px: tuple[int, int] | None = None
    """The width and height of the picture whose points were matched."""
    points_px: tuple[tuple[float, float], tuple[float, float]] | None = None
    """Right and down from the upright picture's top left corner."""
    points_m: tuple[Point, Point] | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_name_alone_is_unplaced(cls, data: Any) -> Any:
        return {"image": data} if isinstance(data, str | Path) else data

    @model_validator(mode="after")
    def _points_are_matched(self) -> Self:
        if (self.points_px is None) != (self.points_m is None):
            raise ValueError("give both points_px and points_m, or neither")
        if any(points and points[0] == points[1] for points in (self.points_px, self.points_m)):
            raise ValueError("its two points are the same; choose two that lie far apart")
        return self

    @property
    def world_from_image(self) -> np.ndarray | None:
        """The affine map (2, 3) from pixels to metres. None until the points are matched."""
        if not (self.points_px and self.points_m):
            return None
        pixels, places = np.array(self.points_px) @ [1, -1j], np.array(self.points_m) @ [1, 1j]
        turn = (places[1] - places[0]) / (pixels[1] - pixels[0])
        columns = np.array([turn, -1j * turn, places[0] - turn * pixels[0]])
        return np.array([columns.real, columns.imag])


class Site(Schema):
    name: Name | None = None
    """Of the camera or rig. Runs of one name are one place in a report."""
    store: Name | None = None
    camera: Pose | None = None
    area: Polygon | None = None
    exclusions: tuple[Polygon, ...] = ()
    entrances: tuple[Polygon, ...] = ()
    zones: dict[str | int, Polygon] = Field(default_factory=dict)
    lines: dict[str | int, Line] = Field(default_factory=dict)
    doors: References = ()
    """The lines through which people enter the store."""
    staff_zones: References = ()
    queues: dict[str | int, Queue] = Field(default_factory=dict)
    floor_plan: FloorPlan | None = None
    mesh: Path | None = None
    """In a site file, relative to that file."""
    time_zone: ZoneInfo | None = None
    outline: StoredOutline | None = None
    """What the one camera saw of the room when the site was drawn, and from where in the site's frame."""

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if (folded := str(key).strip().lower()) not in cls.model_fields:
                close = get_close_matches(folded, cls.model_fields, 1)
                remedy = f"did you mean {close[0]}?" if close else f"a site has {', '.join(cls.model_fields)}"
                raise ValueError(f"{folded} is not a known key; {remedy}")
        return data

    @field_validator("time_zone", mode="wrap")
    @classmethod
    def _zone_is_known(cls, name: Any, read: Callable[[Any], ZoneInfo | None]) -> ZoneInfo | None:
        try:
            return read(name)
        except (ValidationError, OSError):  # A region alone, such as Europe, is a folder.
            raise ValueError("no such time zone; give its IANA name, such as Europe/Lisbon") from None

    @field_validator("exclusions", "entrances", mode="before")
    @classmethod
    def _one_polygon_is_a_list_of_one(cls, polygons: Any) -> Any:
        with suppress(TypeError, LookupError):
            return [polygons] if isinstance(polygons[0][0], int | float) else polygons
        return polygons or ()

    @field_validator("zones", "lines", "queues", mode="before")
    @classmethod
    def _names_are_as_typed(cls, named: Any, field: ValidationInfo) -> Any:
        is_queues = field.field_name == "queues"
        if named and (not isinstance(named, dict) or (is_queues and isinstance(named.get("wait"), str | int))):
            form = "{wait: ZONE, service: ZONE}" if is_queues else "[[x, y], ...]"
            raise ValueError(f"each needs a name; write them as {{name: {form}}}")
        for name in named or ():
            if not isinstance(name, str) and (type(name) is not int or str(name) in named):
                raise ValueError(f"the name read as {name} is not plain text, or is given twice; put it in quotes")
        return named or {}

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        drawn = {"line": list(map(str, self.lines)), "zone": list(map(str, self.zones))}
        for key, kind, name in self._references():
            if name not in drawn[kind]:
                raise ValueError(f"{key}: no {kind} is named {name}; {_remedy(name, kind, drawn)}")
            if key.startswith("queues") and name in self.staff_zones:
                raise ValueError(
                    f"{key}: {name} is also in staff_zones, so its customers would be taken for staff; "
                    "draw one zone where customers stand, and another behind the counter"
                )
        return self

    def _references(self) -> Iterator[tuple[str, str, str]]:
        """Each key that names a shape, with the shape's kind and name."""
        yield from (("doors", "line", name) for name in self.doors)
        yield from (("staff_zones", "zone", name) for name in self.staff_zones)
        for queue, zones in self.queues.items():
            yield from ((f"queues.{queue}.{role}", "zone", name) for role, name in zones)

    def identity(self, *keys: str) -> dict[str, Any]:
        """These facts, or all but the floor plan, as JSON. The mesh stands for its contents."""
        facts = self.model_dump(mode="json", include=set(keys) or None, exclude={"floor_plan"})
        if "mesh" not in facts or self.mesh is None or not self.mesh.is_file():
            return facts
        with self.mesh.open("rb") as file:
            return facts | {"mesh": hashlib.file_digest(file, "sha256").hexdigest()}

    @property
    def mount(self) -> Mount | None:
        """Where the one camera hung when the site was drawn, if the site tells."""
        if self.outline is None:
            return Mount(pose=self.camera) if self.camera else None
        return self.outline.mount.replace(pose=self.camera or self.outline.mount.pose)

    @property
    def is_drawn(self) -> bool:
        """Whether it holds places, which only its own frame gives a meaning. The floor plan decides no track."""
        return bool(self.area or self.exclusions or self.entrances or self.zones or self.lines or self.mesh)

    def differs(self, other: "Site", keys: Iterable[str]) -> bool:
        """As JSON, in which the names 7 and "7" are the same."""
        wanted = set(keys)
        return self.model_dump(mode="json", include=wanted) != other.model_dump(mode="json", include=wanted)

    def covers(self, xy_m: np.ndarray) -> np.ndarray:
        """Which of the places (..., 2) lie in the area and in no exclusion."""
        covered = inside(self.area, xy_m) if self.area else np.ones(xy_m.shape[:-1], bool)
        for exclusion in self.exclusions:
            covered &= ~inside(exclusion, xy_m)
        return covered


def _remedy(name: str, kind: str, drawn: dict[str, list[str]]) -> str:
    if other := next((other for other, names in drawn.items() if name in names), None):
        return f"that is a {other}, and this key takes a {kind}"
    if len(parts := re.split(r"\s*[,;]\s*|\s+", name)) > 1 and set(parts) <= set(drawn[kind]):
        return f"write a list as [{', '.join(parts)}]"
    folded = {own.casefold(): own for own in drawn[kind]}
    if close := get_close_matches(name.casefold(), folded, 1):
        return f"did you mean {folded[close[0]]}?"
    return f"the site's {kind}s are {', '.join(drawn[kind]):.200}" if drawn[kind] else f"draw it under {kind}s"


def inside(polygon: tuple[Point, ...], xy_m: np.ndarray) -> np.ndarray:
    """Which of the places (..., 2) lie in the polygon or on its edge."""
    corners, places_m = np.array(polygon, np.float32), xy_m.astype(np.float32)
    boxed = (places_m >= corners.min(axis=0)) & (places_m <= corners.max(axis=0))
    within = np.asarray(boxed[..., 0] & boxed[..., 1])
    within[within] = [cv2.pointPolygonTest(corners, place, False) >= 0 for place in places_m[within].tolist()]
    return within


def read_site(path: str | Path) -> Site:
    require_utf8(Path(path))
    return _read(Path(path), path)


def save_pose(path: Path, pose: Pose, outline: Outline | None = None) -> None:
    """Set the camera and what it sees in a site file, and keep all else that it holds."""
    save_site(path, held_site(path).replace(camera=pose, outline=outline))


def save_site(path: Path, site: Site) -> None:
    """Write the facts that differ from the file's. The others stay as they were typed, and so do all comments."""
    held = held_site(path)
    facts = site.model_dump(mode="json")
    if site.camera:
        facts["camera"] = {name: round(value, 3) for name, value in site.camera}
    if site.mesh:
        facts["mesh"] = os.path.relpath(site.mesh, path.absolute().parent)
    if plan := site.floor_plan:
        image = os.path.relpath(plan.image, path.absolute().parent)
        facts["floor_plan"] = plan.model_dump(exclude_none=True) | {"image": image} if plan.points_m else image
    facts |= site.model_dump(include={"zones", "lines", "queues"})  # JSON would turn the name 7 into "7".
    edit_yaml(path, {key: facts[key] for key, value in site if value != getattr(held, key)}, _FOOTNOTES)


def held_site(path: Path) -> Site:
    """Of a file that is about to be written to, and need not exist."""
    return _read(path, f"{path} exists and is not a site file, so it is left alone") if path.exists() else Site()


def _read(path: Path, origin: object) -> Site:
    site = Site.parse(read_yaml(path) or {}, origin)
    if (shapes := sum(map(len, (site.exclusions, site.entrances, site.zones, site.lines)))) > MAX_SHAPES:
        raise UserError(f"{origin}: has {shapes:,} shapes, over the limit of {MAX_SHAPES:,}; join or remove some")
    folder, plan = path.absolute().parent, site.floor_plan
    files = {"mesh": site.mesh and folder / site.mesh, "floor_plan": plan and plan.replace(image=folder / plan.image)}
    return site.model_copy(update={key: file for key, file in files.items() if file})
