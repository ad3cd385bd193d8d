"""What the algorithms know of a processor."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

DeviceArray = Any
"""A NumPy array on the CPU backend, a CuPy array on the CUDA one."""


@dataclass(frozen=True)
class Mirror:
    """A buffer that both sides use. On the CPU backend the two are one array, and copies cost nothing."""

    host: np.ndarray
    device: DeviceArray


class Lane(Protocol):
    """A queue of work that runs in order. One thread uses a lane at a time; several lanes run at once."""

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    def array(self, values: np.ndarray) -> DeviceArray:
        """A copy on the device that any lane may use at once."""

    def send(self, values: np.ndarray) -> DeviceArray:
        """A `host_array`, for this lane's kernels to read. Keep it, unchanged, until the next `wait`."""

    def mirror(self, shape: tuple[int, ...], dtype: DTypeLike) -> Mirror: ...

    def upload(self, mirror: Mirror, rows: slice) -> None:
        """Leave the host side unchanged until the next `wait`."""

    def download(self, mirror: Mirror, rows: slice) -> None:
        """The host side is ready after the next `wait`."""

    def launch(self, kernel: str, frames: int, blocks: int, /, **arguments: Any) -> None:
        """Run `kernels/KERNEL.cu` on a batch. `blocks` is how many a GPU gives each frame; any number is right."""

    def mark(self) -> Any:
        """This point in the queue, for another lane to `follow`."""

    def follow(self, mark: Any) -> None:
        """Hold later work until another lane has passed its mark."""

    def wait(self) -> None: ...


class Backend(Protocol):
    name: str
    description: str
    lanes: int
    """How many lanes keep the processor busy."""
    block_frames: int
    """How many frames should go from one stage of the pipeline to the next at a time."""
    batch_frames: int
    """How many of them a launch should take."""

    def lane(self) -> Lane: ...

    def host_array(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Empty, in memory from which the device copies at full speed."""


def frame_by_frame(backend: Backend) -> Backend:
    """The same processor, set up so that no frame waits for another."""
    single = copy(backend)
    single.lanes = single.block_frames = single.batch_frames = 1
    return single
