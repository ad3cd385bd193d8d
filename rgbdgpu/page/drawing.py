"""A site as the page edits it: one list of shapes, each with its roles, so that a rename breaks no reference."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, ValidationError

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.site import Point, Site

_MOST_SHAPES = 500


class Role(Schema):
    kind: Literal["doors", "staff_zones", "wait", "service"]
    queue: str = ""


class Shape(Schema):
    kind: Literal["area", "exclusions", "entrances", "zones", "lines"]
    name: str = ""
    points: tuple[tuple[float, float], ...]
    roles: tuple[Role, ...] = ()


class DrawnPlan(Schema):
    name: str
    picture: str
    """The key by which the server knows it."""
    size_px: tuple[int, int] | None = None
    points_px: tuple[tuple[float, float], ...] = ()
    points: tuple[tuple[float, float], ...] = ()
    problem: str | None = None


class DrawnCamera(Schema):
    name: str
    points: tuple[Point]
    heading_deg: float
    group: int
    """Those of one group move as one."""
    is_placed: bool


class Drawing(Schema):
    """What it leaves out stays as it is in the file."""

    shapes: tuple[Shape, ...] = Field(max_length=_MOST_SHAPES)
    name: str | None = None
    store: str | None = None
    floor_plan: DrawnPlan | None = None
    cameras: tuple[DrawnCamera, ...] = ()
    version: str
    """Of the site file that was drawn on."""


class BadShape(UserError):
    def __init__(self, index: int, shape: Shape, cause: str) -> None:
        kind = shape.kind.removesuffix("s")
        super().__init__(f"{kind} “{shape.name}”: {cause}" if shape.name else f"{kind}: {cause}")
        self.index = index


def shapes_of(site: Site) -> list[Shape]:
    roles = defaultdict[tuple[str, str], list[Role]](list)
    for name in site.doors:
        roles["lines", name].append(Role(kind="doors"))
    for name in site.staff_zones:
        roles["zones", name].append(Role(kind="staff_zones"))
    for queue, zones in site.queues.items():
        roles["zones", zones.wait].append(Role(kind="wait", queue=str(queue)))
        roles["zones", zones.service].append(Role(kind="service", queue=str(queue)))
    return [
        *(Shape(kind="area", points=points) for points in [site.area] if points),
        *(Shape(kind="exclusions", points=points) for points in site.exclusions),
        *(Shape(kind="entrances", points=points) for points in site.entrances),
        *(
            Shape(kind=kind, name=str(name), points=points, roles=tuple(roles[kind, str(name)]))
            for kind in ("zones", "lines")
            for name, points in getattr(site, kind).items()
        ),
    ]


def redrawn(site: Site, shapes: tuple[Shape, ...]) -> Site:
    """The site with these shapes in place of its own."""
    drawn: dict[str, Any] = {"area": None, "exclusions": [], "entrances": [], "zones": {}, "lines": {}}
    drawn |= {"doors": [], "staff_zones": [], "queues": {}}
    for index, shape in enumerate(shapes):
        kind, name = shape.kind, shape.name
        if cause := _fault(shape, shapes[:index]):
            raise BadShape(index, shape, cause)
        if kind == "area":
            drawn[kind] = shape.points
        elif kind in ("exclusions", "entrances"):
            drawn[kind].append(shape.points)
        else:
            drawn[kind][_key(name, getattr(site, kind))] = shape.points
        for role in shape.roles:
            if role.kind in ("wait", "service"):
                drawn["queues"].setdefault(_key(role.queue, site.queues), {})[role.kind] = name
            else:
                drawn[role.kind].append(name)
    # The same names in another order are no change to the file.
    kept = {key: getattr(site, key) for key in ("doors", "staff_zones") if {*drawn[key]} == {*getattr(site, key)}}
    return site.replace(**drawn | kept)


def _key(name: str, named: Iterable[str | int]) -> str | int:
    """The file's 7 is "7" on the page."""
    return next((key for key in named if str(key) == name), name)


def _fault(shape: Shape, earlier: tuple[Shape, ...]) -> str | None:
    names = [other.name for other in earlier if other.kind == shape.kind]
    if shape.kind == "area" and names:
        return "there is one already; cut parts out of it with exclusions"
    if shape.kind in ("zones", "lines"):
        if not shape.name.strip():
            return "it has no name; give it one"
        if shape.name in names:
            return "another has the same name; rename one"
    try:
        Site.model_validate({"lines": {"": shape.points}} if shape.kind == "lines" else {"area": shape.points})
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return None
