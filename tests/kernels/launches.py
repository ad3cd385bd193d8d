"""Record the launches that the product really makes, to replay them in other ways."""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from rgbdgpu.compute import Mirror
from rgbdgpu.compute.cpu import CpuBackend, CpuLane
from rgbdgpu.compute.kernel import load_kernel


@dataclass(frozen=True)
class Launch:
    kernel: str
    frames: int
    before: dict = field(repr=False)
    after: dict = field(repr=False)

    def check(self, replay):
        """`replay(kernel, frames, arguments)` must leave every array as the CPU backend did, bit for bit."""
        arguments = deepcopy(self.before)
        replay(self.kernel, self.frames, arguments)
        found, expected = (_specified(self.kernel, self.frames, state) for state in (arguments, deepcopy(self.after)))
        for name, value in expected.items():
            same = found[name].tobytes() == value.tobytes()
            assert same, f"{self.kernel}: {name} differs at {np.argwhere(found[name] != value)[:5].tolist()}"


class Recorder:
    """A CPU backend with one lane, whose new memory is garbage."""

    name, lanes = "cpu", 1
    host_array = staticmethod(np.empty)

    def __init__(self, cpu: CpuBackend, batch_frames=1):
        self.cpu, self.block_frames, self.batch_frames, self.launches = cpu, batch_frames, batch_frames, []

    def lane(self):
        return _RecordingLane(self)


class _RecordingLane(CpuLane):
    def __init__(self, recorder):
        super().__init__(recorder.cpu)
        self._launches = recorder.launches

    def empty(self, shape, dtype):
        array = np.empty(shape, dtype)
        array.view(np.uint8)[...] = 0x5A
        return array

    def mirror(self, shape, dtype):
        return Mirror(*[self.empty(shape, dtype)] * 2)

    def launch(self, kernel, frames, blocks, /, **arguments):
        loaded = load_kernel(kernel)
        bound = dict(zip((parameter.name for parameter in loaded.parameters), loaded.bind(arguments), strict=True))
        before = deepcopy(bound)
        super().launch(kernel, frames, blocks, **arguments)
        self._launches.append(Launch(kernel, frames, before, deepcopy(bound)))


def _specified(kernel, frames, arguments):
    """The arguments, with all that the kernel leaves open put in one form."""
    for frame in range(frames):
        match kernel, {name: value[frame] for name, value in arguments.items() if value.ndim and len(value) > frame}:
            case "backproject", {"points": points, "ranks": ranks, "counts": counts}:
                points, ranks = points[: counts[-1]], ranks[: counts[-1]]
                points[:] = points[np.lexsort((points.view(np.uint64), ranks["cell"]))]
                ranks.sort(order=["cell", "within"])
            case "find_crowns", {"crowns": crowns, "crown_count": count} if count > len(crowns):
                crowns[:] = 0
            case "find_crowns", {"crowns": crowns, "crown_count": count}:
                crowns[:count].sort(order="name")
            case "locate_heads", {"heads": heads, "head_count": count}:
                heads[:count].sort(order="crown")
            case "select_detections", {"kept": scratch}:
                scratch[:] = 0
    return arguments
