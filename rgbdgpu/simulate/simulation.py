"""A scene, filmed."""

from collections.abc import Iterator

from rgbdgpu.compute import Backend
from rgbdgpu.simulate.cases import named_scene
from rgbdgpu.simulate.cast import REACH_M, Cast, frame_count
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.studio import Shot, Studio


class Simulation:
    """Films a scripted scene, or the one that the settings describe. Several threads may take shots at once."""

    def __init__(self, scene: Scene | SimulateSettings, backend: Backend) -> None:
        self.scene = scene if isinstance(scene, Scene) else named_scene(scene)
        self._studio = Studio(self.scene.setup, backend)
        self.camera, self.pose = self.scene.setup.camera, self._studio.pose
        self._cast = Cast(self.scene.actors, lambda xy_m: self._studio.view.sees_anyone_at(xy_m, REACH_M))

    def __len__(self) -> int:
        return frame_count(self.scene.duration_s, self.camera.fps)

    def __iter__(self) -> Iterator[Shot]:
        return map(self.shot, range(len(self)))

    def shot(self, index: int) -> Shot:
        if not 0 <= index < len(self):
            raise IndexError(f"frame {index} is outside 0 to {len(self) - 1}")
        time_s = index / self.camera.fps
        return self._studio.shoot(self._cast.at(time_s), index, [prop(time_s) for prop in self.scene.props])
