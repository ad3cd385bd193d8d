"""What the parts share: both backends, and simulated clips."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, TypeVar

from rgbdgpu.compute import Backend
from rgbdgpu.config import load_settings
from rgbdgpu.core.frames import Detections, Frame
from rgbdgpu.detect import Detector, DetectorSettings
from rgbdgpu.detect.settings import ClassifierName
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.scene import random_scene

AnyLens = TypeVar("AnyLens", bound=Lens)
DETECTORS = ("default", "paper")
MOUNTS = {
    "structured light": ("seed=1",),
    "time of flight": ("seed=2", "sensor=time_of_flight", "camera.roll_deg=8"),
    "overhead": ("seed=3", "camera.down_deg=90", "camera.height_m=3.8"),
}


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


class Clip(NamedTuple):
    camera: Camera
    pose: Pose
    frames: list[Frame]

    def detect(
        self, settings: DetectorSettings, backend: Backend, classifier: ClassifierName = "kernel"
    ) -> list[Detections]:
        return list(Detector(self.camera, self.pose, settings, backend, classifier).detect(self.frames))


@dataclass(frozen=True)
class Rig:
    cuda: Backend
    cpu: Backend
    small: bool
    _clips: dict[str, Clip] = field(default_factory=dict)

    def clip(self, mount: str = "structured light") -> Clip:
        """Filmed on the CPU, so that a fault in one kernel fails only its own part."""
        if mount not in self._clips:
            simulation = film(mount, self.cpu, 3 if self.small else 40, 4 if self.small else 1)
            frames = [replace(shot.frame, load_color=cache(shot.frame.load_color)) for shot in simulation]
            self._clips[mount] = Clip(simulation.camera, simulation.pose, frames)
        return self._clips[mount]

    def batching(self, frames: int) -> Backend:
        backend = copy(self.cuda)
        backend.block_frames = backend.batch_frames = frames
        return backend


def film(mount: str, backend: Backend, frames: int, shrink: int) -> Simulation:
    """A shop at four frames a second, in images `shrink` times smaller each way than the device's."""
    values = (f"duration_s={frames / 4}", "fps=4", "people=6", "fixtures=12", *MOUNTS[mount])
    scene = random_scene(load_settings(*(f"simulate.{value}" for value in values)).simulate)
    camera = scene.setup.camera
    camera = camera.replace(depth=_shrunk(camera.depth, shrink), color=camera.color and _shrunk(camera.color, shrink))
    return Simulation(replace(scene, setup=replace(scene.setup, camera=camera)), backend)


@cache
def permissive(detector: str, *overrides: str) -> DetectorSettings:
    """Settings that keep and describe candidates whatever their scores, so that there is much to compare."""
    scores = ("detector.min_score=-1000", "detector.appearance.min_score=-1000", "detector.appearance.interval_s=0")
    return load_settings(f"detector={detector}", *scores, *overrides).detector


def _shrunk(lens: AnyLens, times: int) -> AnyLens:
    sizes = {name: getattr(lens, name) // times for name in ("width", "height")}
    return lens.replace(**sizes, **{name: getattr(lens, name) / times for name in ("fx", "fy", "cx", "cy")})
