"""The code that a GPU runs, on blocks of real threads: no race, no overrun, and the CPU backend's results."""

from dataclasses import replace

import pytest

from rgbdgpu.compute.kernel import kernel_names, load_kernel
from tests.kernels.cases import Case, record, record_multiview, record_raycast
from tests.kernels.threads import SanitizerError, ThreadedGpu


@pytest.fixture(scope="module")
def launches(cpu):
    """By kernel, its first and last launch of each case, and any between them that overflow."""
    cases = Case("structured light", "default", 2, 4, overflow=True), Case("time of flight", "paper", 1, 4)
    chosen = {}
    detecting = [record(case, cpu, batch_frames=2, frame_count=2) for case in cases]
    for recorded in (record_raycast(cpu), record_multiview(cpu), *detecting):
        for kernel in {launch.kernel for launch in recorded}:
            own = [launch for launch in recorded if launch.kernel == kernel]
            chosen.setdefault(kernel, []).extend([own[0], *filter(overflows, own[1:-1]), *own[1:][-1:]])
    return chosen


def overflows(launch):
    count = {"find_crowns": "crown_count", "select_detections": "detection_count"}.get(launch.kernel)
    return count and launch.after[count].max() > launch.after["capacity"]


@pytest.mark.parametrize("kernel", ["find_crowns", "select_detections"])
def test_the_launches_include_full_buffers(launches, kernel):
    assert any(map(overflows, launches[kernel]))


@pytest.fixture(scope="module", params=["races", "memory", "memory of the CPU's branch"])
def gpu(request, tmp_path_factory):
    kernels, sanitizer = [load_kernel(name) for name in kernel_names()], request.param.split()[0]
    return ThreadedGpu(kernels, sanitizer, tmp_path_factory.mktemp("gpu"), cpu_branch="CPU" in request.param)


@pytest.mark.parametrize("kernel", kernel_names())
def test_a_kernel_is_clean_and_equals_the_cpu_backend(gpu, launches, kernel):
    for launch in launches[kernel]:
        launch.check(gpu.launch)


FAULTS = {
    "no barrier": ("races", "hohd", "counts[bin] = 0;\n    __syncthreads();", "counts[bin] = 0;", "data race"),
    "blocks that collide": ("races", "select_detections", "if (blockIdx.x > 0) return;", "", "data race"),
    "an overrun": ("memory", "clear", "GRID_LOOP(i, words)", "GRID_LOOP(i, words + 1)", "heap-buffer-overflow"),
    "shared memory left unset": ("memory", "hohd", "start_histogram(counts, bins);", "", "overflow|differs"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(launches, tmp_path, fault):
    sanitizer, name, right, wrong, report = FAULTS[fault]
    kernel = load_kernel(name)
    assert right in kernel.source
    gpu = ThreadedGpu([replace(kernel, source=kernel.source.replace(right, wrong))], sanitizer, tmp_path)
    with pytest.raises((SanitizerError, AssertionError), match=report):
        launches[name][-1].check(gpu.launch)
