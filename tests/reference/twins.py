"""Run a kernel's twin on the kernel's own arguments.

A twin has its kernel's name and argument names, and writes to the same arrays. It takes one frame: of each array
that the kernel's signature marks `// [frames`, it gets one row.
"""

import re

import numpy as np

from rgbdgpu.compute.kernel import load_kernel
from tests.reference import chains, colors, heads, points, raycast, shapes


def run_twin(kernel, frames, arguments):
    arguments = {name: int(value) if isinstance(value, np.integer) else value for name, value in arguments.items()}
    if kernel == "raycast":
        return _draw(**arguments)
    (twin,) = [getattr(module, kernel) for module in (points, heads, shapes, colors, chains) if hasattr(module, kernel)]
    if kernel == "update_background":
        return twin(**arguments)
    batched = re.findall(r"(\w+)(?:,|\) \{) *// \[frames", load_kernel(kernel).source)
    for frame in range(frames):
        twin(**arguments | {name: arguments[name][frame, ...] for name in batched})
    return None


def _draw(rays, solids, lamp_x, lamp_y, lamp_z, depth_m, ids, facing, **_):
    depth_m[:], ids[:], facing[:] = raycast.raycast(rays, solids, (lamp_x, lamp_y, lamp_z), depth_m, ids, facing)
