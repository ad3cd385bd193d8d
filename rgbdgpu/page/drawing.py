"""A site's area, exclusions, entrances, zones and lines, as the one list of shapes that the page edits."""

from typing import Any, Literal

from pydantic import Field, ValidationError

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.site import Site

_MOST_SHAPES = 500


class Shape(Schema):
    kind: Literal["area", "exclusions", "entrances", "zones", "lines"]
    name: str = ""
    points: tuple[tuple[float, float], ...]


class Drawing(Schema):
    shapes: tuple[Shape, ...] = Field(max_length=_MOST_SHAPES)
    version: str
    """Of the site file that was drawn on."""


class BadShape(UserError):
    def __init__(self, index: int, shape: Shape, cause: str) -> None:
        kind = shape.kind.removesuffix("s")
        super().__init__(f"{kind} “{shape.name}”: {cause}" if shape.name else f"{kind}: {cause}")
        self.index = index


def shapes_of(site: Site) -> list[Shape]:
    return [
        *(Shape(kind="area", points=points) for points in [site.area] if points),
        *(Shape(kind="exclusions", points=points) for points in site.exclusions),
        *(Shape(kind="entrances", points=points) for points in site.entrances),
        *(Shape(kind="zones", name=str(name), points=points) for name, points in site.zones.items()),
        *(Shape(kind="lines", name=str(name), points=points) for name, points in site.lines.items()),
    ]


def redrawn(site: Site, shapes: tuple[Shape, ...]) -> Site:
    """The site with these shapes in place of its own."""
    drawn: dict[str, Any] = {"area": None, "exclusions": [], "entrances": [], "zones": {}, "lines": {}}
    for index, shape in enumerate(shapes):
        kind, name = shape.kind, shape.name
        if cause := _fault(shape, shapes[:index]):
            raise BadShape(index, shape, cause)
        if kind == "area":
            drawn[kind] = shape.points
        elif kind in ("exclusions", "entrances"):
            drawn[kind].append(shape.points)
        else:
            key = next((key for key in getattr(site, kind) if str(key) == name), name)  # The file's 7 is "7" here.
            drawn[kind][key] = shape.points
    return site.replace(**drawn)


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
