"""The multiview kernels: both backends find the same people, and what more chains cost."""

from time import perf_counter

from rgbdgpu.compute import Backend
from rgbdgpu.config import load_settings
from rgbdgpu.core.frames import Detections
from rgbdgpu.multiview.detector import Images, MultiviewDetector, initial_state
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.simulate.rig import ColorRigSimulation
from rgbdgpu.sources import shrink_image
from scripts.gpu_check.equality import compare
from scripts.gpu_check.rig import Rig

BRIEF = ("chain.burn_in=4", "chain.samples=2", "chain.moves_per_person=8")


class Clip:
    """Osawa's three people, when all have come in. A pillar that hides the left of the first view stands for a mesh."""

    def __init__(self, cpu: Backend, frames: int, person_px: int) -> None:
        film = ColorRigSimulation(load_settings("simulate.scene=osawa_three").simulate, cpu)
        self._layout = layout = Layout(film.views, film.site, None, person_px)
        layout.view_models[0].occluder_cm[:, : layout.view_models[0].shape[1] // 2 : 2] = 100

        def images(index: int) -> Images:
            return list(map(shrink_image, film.shot(index).images, layout.shrinks))

        self._empty, self._frames = images(0), [images(2 * len(film) // 5 + 2 * step) for step in range(frames)]

    def detect(self, backend: Backend, *overrides: str) -> list[Detections]:
        settings = load_settings(*(f"multiview.{override}" for override in overrides)).multiview
        detector = MultiviewDetector(self._layout, settings, backend.lane(), initial_state(self._layout, [self._empty]))
        started_s = perf_counter()
        results = [detector.detect(index, index / 7.5, images) for index, images in enumerate(self._frames)]
        self.frame_ms = 1000 * (perf_counter() - started_s) / len(results)
        return [detections for detections, *_ in results if detections is not None]


def multiview(rig: Rig) -> str:
    clip, lines = Clip(rig.cpu, 2, 16) if rig.small else Clip(rig.cpu, 40, 45), []
    for chains in (2,) if rig.small else (2, 2, 32):  # The first also compiles.
        overrides = (f"chain.chains={chains}", *(BRIEF if rig.small else ()))
        expected, cpu_ms = clip.detect(rig.cpu, *overrides), clip.frame_ms
        count = compare(f"{chains} chains", clip.detect(rig.cuda, *overrides), expected)
        lines.append(
            f"{chains} chains: {count} detections are equal; {clip.frame_ms:.1f} ms a frame, {cpu_ms:.1f} on the CPU"
        )
    return "\n".join(lines[-2:])
