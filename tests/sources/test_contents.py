import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from rgbdgpu import ArraySource, Run, open_recording
from rgbdgpu.sources import SourceSettings
from rgbdgpu.sources.rig import open_rig
from tests.sources.rigs import write_folder, write_rig
from tests.sources.test_series import CUTS, aged, put
from tests.sources.writers import CAMERA, FORMATS


def noise(seed, count=20):
    return np.random.default_rng(seed).integers(2999, 3002, (count, *CAMERA.depth.shape), np.uint16)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_copy_has_the_same_contents_and_other_footage_has_not(tmp_path, kind):
    spans = {"one": (0, 20), "copy": (0, 20), "other": (20, 40), "longer": (0, 50), "end": (13, 50)}
    paths = {name: put(tmp_path / name, name, span, kind) for name, span in spans.items()}
    one, other, longer = (open_recording(paths[name]).contents for name in ("one", "other", "longer"))
    settings = SourceSettings(start_time=datetime(2020, 1, 1, tzinfo=UTC), fps=7, depth_unit_m=0.0011)
    assert open_recording(paths["copy"], settings).contents.digests == one.digests
    assert len(set(one.digests)) >= 5
    assert one.start_in(other) is None
    assert one.start_in(longer) == 0
    assert open_recording(paths["end"]).contents.start_in(longer) == pytest.approx(1.3)


@pytest.mark.parametrize("kind", FORMATS)
def test_each_part_is_found_in_its_series(tmp_path, kind):
    parts = [put(tmp_path / "day", f"part-{number}", span, kind) for number, span in enumerate(CUTS)]
    series = open_recording(aged(tmp_path / "day")).contents
    assert [open_recording(part).contents.start_in(series) for part in parts] == pytest.approx([0, 1.7, 4.3])
    assert series.start_in(open_recording(parts[1]).contents) == pytest.approx(-1.7)


def test_an_empty_room_is_told_by_its_noise_and_one_shared_image_is_not_enough():
    first, again, other = (ArraySource(CAMERA, noise(seed)).contents for seed in (1, 1, 2))
    assert first == again
    assert first.start_in(other) is None
    assert first.start_in(ArraySource(CAMERA, [noise(1)[0], *noise(2)[1:]]).contents) is None


def test_a_colour_rig_is_known_by_its_pictures(tmp_path):
    for name, first in (("one", 0), ("copy", 0), ("other", 20)):
        for camera in ("c0", "c1"):
            write_folder(tmp_path / name / camera, range(first, first + 10))
        write_rig(tmp_path / name, fps=10)
    one, copy, other = (open_rig(tmp_path / name, SourceSettings()).contents for name in ("one", "copy", "other"))
    assert one == copy
    assert one.start_in(other) is None


def test_a_run_and_a_replay_store_their_recordings_contents(cli, shop_copy, tmp_path):
    for folder in ("depth", "color"):
        for image in sorted((shop_copy / folder).iterdir())[6:]:
            image.unlink()
    assert cli("track", shop_copy, "-o", tmp_path / "a").code == 0
    moved = shutil.move(shop_copy, tmp_path / "moved")
    assert cli("live", "--replay", moved, "-o", tmp_path / "b", "page.enabled=false").code == 0
    assert Run(tmp_path / "a/shop").info.contents == Run(tmp_path / "b/moved").info.contents is not None
