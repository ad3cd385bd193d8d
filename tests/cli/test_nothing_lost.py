"""Commands delete and replace only what they wrote, and take no file for another."""

import json
import os
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, load_settings
from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.task import Task, perform
from rgbdgpu.core.errors import UserError
from rgbdgpu.results import store
from rgbdgpu.results.writer import recover

LATIN = os.fsdecode(b"caf\xe9")
SMALL = "render.height_px=240"


@pytest.fixture(scope="module")
def tracked(shop, tmp_path_factory):
    return Pipeline(shop).save(tmp_path_factory.mktemp("runs") / "shop").path


@pytest.fixture
def run(tracked, tmp_path):
    return shutil.copytree(tracked, tmp_path / "out" / "shop")


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    return set(names)


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def edit_info(run, **changes):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | changes))


def test_track_leaves_the_users_files_in_a_run(cli, shop, run, tmp_path):
    before = files_in(run)
    mine = plant(run, ".notes", ".1.notes", "unfinished/notes.txt", "unfinished/.hidden", "unfinished/2026.parquet")
    plant(tmp_path, "elsewhere/run.json")
    (run / "unfinished" / "unfinished").symlink_to(tmp_path / "elsewhere")
    for options in ((), ("--overwrite",)):
        assert cli("track", shop, "-o", run.parent, *options).code == 0
        assert files_in(run) == before | mine
    assert (tmp_path / "elsewhere/run.json").exists()
    edit_info(run, live=True)
    assert list(recover(run.parent)) == []


def test_skipping_a_run_does_not_disturb_the_process_that_is_about_to_replace_it(shop, run):
    with store.claimed(run):
        Pipeline(shop).save(run)
        assert (run / "unfinished" / "lock").exists()


def test_a_sweep_leaves_the_users_files_in_its_work_folder(cli, shop, tmp_path):
    mine = plant(tmp_path / ".sweep", "notes.txt", "results/notes.txt", "results/1-old.json", "detections/mine/0.npz")
    assert cli("track", shop, "-o", tmp_path, "-m", "tracker.min_score=1,2", "batch.workers=1").code == 0
    assert files_in(tmp_path / ".sweep") == mine


def test_export_removes_only_its_own_list_of_gaps(cli, run, tmp_path):
    words, whole = ("export", run, "-o", tmp_path / "a.csv", "--overwrite"), (run / "run.json").read_text()
    edit_info(run, gaps=[{"frame": 1, "time_s": 0.1, "stream": "depth", "reason": ""}])
    assert cli(*words).code == 0 and (tmp_path / "a.gaps.csv").exists()
    (run / "run.json").write_text(whole)
    assert cli(*words).code == 0 and not (tmp_path / "a.gaps.csv").exists()
    plant(tmp_path, "a.gaps.csv")
    assert cli(*words).code == 0 and (tmp_path / "a.gaps.csv").read_text() == "mine"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_batch_keeps_the_run_that_took_its_name_meanwhile(shop_copy, tracked, tmp_path, monkeypatch, overwrite):
    folder, claimed = tmp_path / "out" / "shop", store.claimed

    @contextmanager
    def just_too_late(wanted):
        shutil.copytree(tracked, folder)
        with claimed(wanted):
            yield

    monkeypatch.setattr(store, "claimed", just_too_late)
    assert "has just been taken" in perform(Task(Input(shop_copy), folder, load_settings(), None, overwrite)).error
    assert Run(folder).info == Run(tracked).info


@pytest.mark.parametrize("released", [False, True])
def test_render_refuses_other_footage_at_the_recordings_path(cli, shop_copy, run, tmp_path, released):
    edit_info(run, input=str(shop_copy), **({"contents": None} if released else {}))
    assert cli("render", run, "-o", tmp_path / "copy.mp4", SMALL).code == 0
    images = sorted((shop_copy / "depth").iterdir())
    contents = [image.read_bytes() for image in images]
    for image, content in zip(images, contents[18:] + contents[:18], strict=True):
        image.write_bytes(content)
    assert "is not the recording of" in cli("render", run, "-o", tmp_path / "other.mp4", SMALL).err
    assert not (tmp_path / "other.mp4").exists()


@pytest.mark.parametrize("name", ["rig.yaml", "Rig.yml", "door.rig.yaml", "camera.yaml", "metadata.yaml"])
def test_a_site_is_never_written_under_a_name_that_is_read_as_something_else(cli, shop, tmp_path, name):
    live = "live", "--replay", shop, "-o", tmp_path / "out", "--site"
    for words in (("site", shop, "-o"), ("calibrate", shop, "-o"), live):
        assert "a file of this name is read as" in cli(*words, tmp_path / name).err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "track {odd}/shop -o new",
        "track link -o new",
        "track {shop} -o {odd}/new",
        "track {shop} {odd}/shop -o {odd}/new",
        "track {odd}/shop -o new -m tracker.min_score=1,2",
        "track {shop} -o new --model {odd}/model.json",
        "track {shop} -o new --site {odd}/shop/true-site.yaml",
        "track {shop} -o new source.camera={odd}/shop/camera.yaml",
        "report runs -o a.html",
        "report {run} -o a.html --tables {odd}",
        "render {run} -o a.mp4 --recording {odd}/shop",
        "render runs/{odd} -o a.mp4",
        "export {run} -o {odd}.csv",
        "evaluate runs/{odd} --truth {shop}/truth.csv",
        "live --replay {shop} -o {odd} page.enabled=false",
        "calibrate {odd}/shop -o site.yaml",
        "simulate -o {odd}/new",
        "demo -o {odd}",
    ],
)
def test_a_name_that_is_not_utf8_is_explained(cli, shop, tracked, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shop, f"{LATIN}/shop", copy_function=os.link)
    shutil.copytree(tracked, f"runs/{LATIN}")
    (tmp_path / "link").symlink_to(f"{LATIN}/shop")
    before = files_in(tmp_path)
    done = cli(*(word.format(odd=LATIN, shop=shop, run=tracked) for word in line.split()))
    assert done.code == 1 and "caf\\xe9" in done.err and "is not UTF-8" in done.err
    assert files_in(tmp_path) == before


def test_in_a_batch_only_the_recording_with_such_a_name_fails(cli, shop, shop_copy, run, tmp_path):
    odd = shop_copy.rename(tmp_path / LATIN)
    for _ in range(2):
        assert "1 of 2 recordings failed" in cli("track", shop, odd, "-o", run.parent, "batch.workers=1").err
    rows = pd.read_csv(run.parent / "summary.csv")
    assert rows[["run", "status"]].to_numpy().tolist() == [["shop", "skipped"], ["caf\\xe9", "failed"]]
    with pytest.raises(UserError, match="is not UTF-8"):
        Pipeline(shop).save(tmp_path / f"{LATIN}-run")


def test_images_may_have_such_names(cli, shop_copy, tmp_path):
    for image in list(shop_copy.glob("*/0*")):
        image.rename(image.with_name(LATIN + image.name))
    (shop_copy / "depth" / f"{LATIN}000007.png").write_text("damaged")
    assert cli("track", shop_copy, "-o", tmp_path / "out").code == 0
    info = Run(tmp_path / "out/shop").info
    assert info.frames_read == 35 and "caf\\xe9000007.png" in info.gaps[0].reason
