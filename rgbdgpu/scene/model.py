"""A finished model of a place."""

from dataclasses import dataclass, field

import numpy as np

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint


@dataclass(frozen=True)
class SceneModel:
    mesh: Mesh
    site: Site
    scale: str
    """Where its metres come from."""
    world_from_input: np.ndarray | None = None
    """The similarity that leads from the frame of a mesh or of poses that were given."""
    views: tuple[Viewpoint, ...] = ()
    """Fixed cameras."""
    poses: np.ndarray = field(default_factory=lambda: np.zeros((0, 4, 4)))
    """Of a scan: camera-to-world for each frame taken; NaN for those that are not in the model."""
    lens: Lens | None = None
    """Of a scan's images, as they were used."""
    pieces: tuple[tuple[int, ...], ...] = ()
    """The numbers of the frames that hang together. The model is of the first."""
