"""Every launch that the product makes gives the same bits as the kernel's NumPy twin."""

from copy import deepcopy

import numpy as np
import pytest

from rgbdgpu.compute.kernel import kernel_names
from tests.kernels.cases import Case, record, record_multiview, record_raycast
from tests.kernels.launches import Launch, Recorder
from tests.reference.twins import run_twin

CASES = [
    Case("structured light", "default", stride=3, shrink=2),
    Case("structured light", "paper", stride=1, shrink=3),
    Case("time of flight", "default", stride=2, shrink=2, overflow=True),
    Case("time of flight", "paper", stride=2, shrink=3),
    Case("overhead", "default", stride=4, shrink=2),
    Case("overhead", "paper", stride=1, shrink=4, overflow=True),
]


def changed_something(launch: Launch):
    return any(value.tobytes() != launch.after[name].tobytes() for name, value in launch.before.items())


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case)))
def test_the_detector_s_kernels_equal_their_twins(cpu, case):
    launches = record(case, cpu, batch_frames=3, frame_count=5)
    for launch in launches:
        launch.check(run_twin)

    last = {launch.kernel: launch.after for launch in launches}
    assert last["sample_depth"]["stride"] == case.stride
    assert np.count_nonzero(last["body_jhch"]["appearances"][1, : last["body_jhch"]["detection_count"][1]]) > 10
    first = {launch.kernel: launch.after for launch in reversed(launches)}
    if case.overflow:
        assert first["find_crowns"]["crown_count"].max() > first["find_crowns"]["capacity"]
        assert last["select_detections"]["capacity"] > first["select_detections"]["capacity"]


def test_the_simulator_s_kernel_equals_its_twin(cpu):
    for launch in record_raycast(cpu):
        launch.check(run_twin)


def test_the_multiview_kernels_equal_their_twins(cpu):
    launches = record_multiview(cpu)
    for launch in launches:
        launch.check(run_twin)
    assert max(launch.before.get("known", 0) for launch in launches) >= 2


@pytest.mark.parametrize("spare", [1, 20])
def test_a_chain_that_takes_every_kind_of_move_equals_its_twin(cpu, spare):
    *_, arguments = (deepcopy(launch.before) for launch in record_multiview(cpu) if launch.kernel == "run_chains")
    arguments["prior_parameters"]["nats_per_unit"] /= 60
    arguments["cells"]["log_arrivals"] = -6
    arguments["beliefs"]["log_odds"] = 0
    recorder = Recorder(cpu)
    recorder.lane().launch("run_chains", 1, 1, **arguments | {"moves": 60, "capacity": arguments["known"] + spare})
    (launch,) = recorder.launches
    launch.check(run_twin)
    assert len(set(launch.after["cardinality"].ravel())) > 1


def test_the_cases_put_every_kernel_to_work(cpu):
    launches = record_raycast(cpu) + [launch for case in CASES[:2] for launch in record(case, cpu, 1, 1)]
    launches += record_multiview(cpu)
    assert sorted({launch.kernel for launch in launches if changed_something(launch)}) == kernel_names()


@pytest.mark.parametrize("kernel", ["select_detections", "body_jhch"])
def test_a_threshold_on_the_score_takes_those_that_equal_it(cpu, kernel):
    launches = {launch.kernel: launch for launch in record(CASES[0], cpu, 1, 1)}
    second_best = launches["select_detections"].after["detections"]["score"][0, 1]
    recorder = Recorder(cpu)
    recorder.lane().launch(kernel, 1, 1, **launches[kernel].before | {"min_score": second_best})
    (launch,) = recorder.launches
    launch.check(run_twin)
    assert launch.after["detection_count"][0] == 2 or not launch.after["appearances"][0, 2].any()


def test_an_outline_of_more_panes_than_a_block_takes_at_once_equals_its_twin(cpu):
    (arguments,) = [launch.before for launch in record(CASES[0], cpu, 1, 1) if launch.kernel == "outline_histogram"]
    histograms = np.zeros((1, arguments["capacity"], 5 * 19 * 15), np.float32)
    larger = {"rows": 19, "columns": 15, "offset": 0, "length": histograms.shape[-1], "histograms": histograms}
    recorder = Recorder(cpu)
    recorder.lane().launch("outline_histogram", 1, 1, **arguments | larger)
    recorder.launches[0].check(run_twin)
    assert histograms[0, 0].reshape(5, -1)[:, 256:].any()
