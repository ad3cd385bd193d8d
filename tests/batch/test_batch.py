import json
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.batch.helpers import (
    PATIENCE_S,
    assert_same_tables,
    has_ended,
    looped,
    summary,
    wait_for,
    wait_for_checkpoint,
    writer_of,
)
from tests.compute import fake_cupy

SABOTAGE = """
import os, signal
from rgbdgpu.batch.inputs import Input
sound = Input.open
def faulty(self, *arguments):
    if self.path.name == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / 0 if self.path.name == "bug" else sound(self, *arguments)
Input.open = faulty
"""
TELL_PLACE = """
import os, time
from rgbdgpu.batch import task
def perform(given):
    given.folder.write_text(f"{os.environ['CUDA_VISIBLE_DEVICES']} {given.settings.threads}")
    while len(list(given.folder.parent.iterdir())) < 4:
        time.sleep(0.01)
    return task.Outcome("failed", error="there is no GPU")
task.perform = perform
"""


def input_of(run):
    return Path(json.loads((run / "run.json").read_text())["input"])


def test_a_bad_file_a_bug_and_a_crash_stop_nothing_else(cli, shop, tmp_path, in_workers):
    in_workers(SABOTAGE)
    (bad := tmp_path / "=1+1.mkv").write_text("no video")
    out = tmp_path / "out (é=1), b"
    done = cli("track", bad, tmp_path / "bug", tmp_path / "crash", shop, "-o", out, "batch.retries=0")
    assert done.code == 1 and "3 of 4 recordings failed" in done.err
    assert done.out.startswith("backend: ") and "shop   tracked" in done.out
    rows = summary(out)
    assert rows["run"].tolist() == ["'=1+1", "bug", "crash", "shop"]
    assert rows["status"].tolist() == ["failed", "failed", "failed", "tracked"]
    for error, cause in zip(rows["error"], ["known format", "ZeroDivisionError", "process died"], strict=False):
        assert cause in error and error in done.err
    assert cli("track", shop, "-o", tmp_path / "alone").code == 0
    assert_same_tables(out / "shop", tmp_path / "alone" / "shop")


def test_later_commands_keep_earlier_rows_and_the_users_file(cli, shop, tmp_path):
    out, later, truth = tmp_path / "out", tmp_path / "later", shop / "truth.csv"
    out.mkdir()
    (out / "summary.csv").write_text("my,own\n")
    assert cli("track", shop, later, "-o", out, "--truth", truth, "--truth", truth, "batch.workers=1").code == 1
    assert cli("track", looped(shop, later), "-o", out).code == 0
    assert cli("track", shop, tmp_path / "absent", "-o", out, "tracker=paper", "batch.workers=1").code == 1
    rows = summary(out, "summary-2.csv")
    expected = [["shop", "tracked"], ["later", "tracked"], ["shop", "failed"], ["absent", "failed"]]
    assert rows[["run", "status"]].to_numpy().tolist() == expected
    assert "other settings" in rows["error"][2]
    alone = json.loads(cli("evaluate", out / "shop", "--truth", truth, "--json").out)
    assert float(rows["hota"][0]) == alone["tracks"]["hota"]
    assert (out / "summary.csv").read_text() == "my,own\n"


def test_namesakes_never_collide_and_each_finds_its_own_run(cli, shop, tmp_path):
    out, second, third = tmp_path / "out", looped(shop, tmp_path / "b" / "SHOP"), looped(shop, tmp_path / "c" / "shop")
    for recording in (shop, second):
        assert cli("track", recording, "-o", out).code == 0
    assert cli("track", third, second, shop, shop / ".." / "shop", "-o", out).code == 0
    rows = summary(out)
    assert rows["status"].tolist() == ["tracked", "skipped", "skipped"]
    assert [name[:5] for name in rows["run"]] == ["shop-", "SHOP-", "shop"]
    assert [input_of(out / name) for name in rows["run"]] == [third, second, shop]
    (out / "shop").rename(out / "kept")
    assert "already tracked" in cli("track", third, "-o", out).out


def test_a_folder_of_series_is_explained(cli, shop, tmp_path):
    (day := tmp_path / "week" / "monday").mkdir(parents=True)
    (day / "shop").symlink_to(shop)
    done = cli("track", day.parent, "-o", tmp_path / "out")
    assert done.code == 1 and f"give {day.parent}/*/" in done.err


@pytest.mark.parametrize("card_gb, per_gpu", [(80, 2), (4, 16)])
def test_gpus_are_dealt_round_as_far_as_their_memory_allows_and_cores_are_split(
    cli, cuda, tmp_path, monkeypatch, in_workers, card_gb, per_gpu
):
    in_workers(TELL_PLACE)
    cards = SimpleNamespace(getDeviceCount=lambda: 2, getDeviceProperties=lambda _: {"totalGlobalMem": card_gb * 1e9})
    monkeypatch.setattr("rgbdgpu.batch.local.open_backend", lambda name: cuda)
    monkeypatch.setattr("rgbdgpu.batch.local.core_count", lambda: 12)
    monkeypatch.setattr(fake_cupy.cuda, "runtime", cards)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    recordings = [tmp_path / name for name in "abcdef"]
    done = cli("track", *recordings, "-o", tmp_path / "out", f"batch.workers_per_gpu={per_gpu}")
    assert "2 GPUs" in done.out
    assert {(tmp_path / "out" / name).read_text() for name in "abcdef"} == {"5 3", "7 3"}


def test_a_killed_worker_is_replaced_and_its_recording_resumes(start_track, long_shop, shop, unbroken, tmp_path):
    run = tmp_path / "out" / "long"
    command = start_track(long_shop, shop, "-o", "out")
    wait_for_checkpoint(run, command)
    writer_of(run, command).kill()
    assert command.wait(PATIENCE_S) == 0
    assert summary(run.parent)["status"].tolist() == ["resumed", "tracked"]
    assert_same_tables(run, unbroken)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(start_track, long_shop, shop, tmp_path, stop):
    command = start_track(long_shop, shop, "-o", "out", "batch.workers=2")
    wait_for_checkpoint(tmp_path / "out" / "long", command)
    workers = psutil.Process(command.pid).children()
    assert len(workers) == 2
    (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
    wait_for(lambda: all(map(has_ended, workers)))
    _, errors = command.communicate(timeout=PATIENCE_S)
    assert (command.returncode, errors) == ((130, "interrupted\n") if stop == signal.SIGINT else (-stop, ""))
    assert not (tmp_path / "out" / "long" / "tracks.parquet").is_file()
