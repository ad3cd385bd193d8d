"""The file of an RGB-D rig while the page is up, and the cameras that are dragged into it."""

from collections.abc import Sequence
from pathlib import Path

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import MAX_YAML_BYTES, read_small
from rgbdgpu.core.placement import Placement
from rgbdgpu.page.drawing import DrawnCamera
from rgbdgpu.sources.rig.saving import save_placements


class RigFile:
    """Cameras that shared people link move as one, unless `are_at_odds`: then one of them is to be corrected."""

    def __init__(self, path: Path, names: Sequence[str], placements: Sequence[Placement], are_at_odds: bool) -> None:
        self.path, self._placements, self._text = path, placements, read_small(path, MAX_YAML_BYTES)
        self.cameras = [
            DrawnCamera(
                name=name,
                points=(own.mount.shift_m,),
                heading_deg=own.mount.turn_deg,
                group=number if are_at_odds else own.group,
                is_placed=own.is_placed,
            )
            for number, (name, own) in enumerate(zip(names, placements, strict=True))
        ]

    def moved(self, cameras: Sequence[DrawnCamera]) -> dict[int, DrawnCamera]:
        """Those that are not where they were, by their numbers. Refuses them if they cannot be saved."""
        given = {camera.name: camera for camera in cameras}
        moved = {number: given[own.name] for number, own in enumerate(self.cameras) if given.get(own.name, own) != own}
        if moved and read_small(self.path, MAX_YAML_BYTES) != self._text:
            raise UserError(f"{self.path}: was changed meanwhile; start the command again to move its cameras")
        return moved

    def save(self, moved: dict[int, DrawnCamera]) -> None:
        """A pose by hand is not a measured one, so it has no uncertainty."""

        def placement(own: Placement, camera: DrawnCamera) -> Placement:
            mount = own.mount.replace(shift_m=camera.points[0], turn_deg=camera.heading_deg)
            return own.replace(mount=mount, basis="stated", uncertainty=None)

        save_placements(self.path, {number: placement(self._placements[number], own) for number, own in moved.items()})
        self.cameras = [moved.get(number, own) for number, own in enumerate(self.cameras)]
