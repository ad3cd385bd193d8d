import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from rgbdgpu import Run, load_settings
from rgbdgpu.batch.task import perform
from rgbdgpu.batch.watch import watcher
from rgbdgpu.cli.arguments import parse
from rgbdgpu.simulate import MkvWriter
from tests.batch.helpers import summary, wait_for
from tests.sources.writers import CAMERA, START, numbered

CAPTURES = numbered(30)
SETTINGS = ("backend=cpu", "calibrate.check=false")


def record(path, first, end):
    path.parent.mkdir(parents=True, exist_ok=True)
    with MkvWriter(path, CAMERA, START + timedelta(seconds=first / 10)) as file:
        for capture in CAPTURES[first:end]:
            file.write(*capture)
    os.utime(path, (1e9, 1e9))  # Otherwise opening it may wait a second.
    return path


class Watch:
    """The watcher on a clock of the test's, with its tasks done in this process."""

    def __init__(self, folder, monkeypatch):
        self.inbox, self.out, self.site = folder / "inbox", folder / "out", folder / "site.yaml"
        self.inbox.mkdir(), self.out.mkdir(), self.site.write_text("camera: {height_m: 2.6, down_deg: 90}")
        self.now_s, self.opened = 0.0, []
        monkeypatch.setattr(watcher, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        self.restart()

    def restart(self, *overrides):
        self.watcher = watcher.Watcher([self.inbox], self.out, load_settings(*SETTINGS, *overrides), self.site, None)
        self.watcher.step(self)

    def run(self, tasks):
        self.opened += [task.input.path.name for task in tasks]
        return ((task, perform(task)) for task in tasks)

    def rest(self):
        pass

    def after(self, wait_s):
        """Each run's frames, and whether it is finished."""
        for step_s in (60, wait_s):  # The first look notices what has changed.
            self.now_s += step_s
            self.watcher.step(self)
        infos = {path.parent.name: Run(path.parent).info for path in self.out.glob("*/run.json")}
        return {name: (info.frames_read, info.finished) for name, info in infos.items()}


@pytest.fixture
def watch(tmp_path, monkeypatch):
    return Watch(tmp_path, monkeypatch)


def test_a_recording_is_taken_once_it_is_whole_and_never_again(watch, capsys):
    whole = record(watch.inbox / "a.mkv", 0, 10).read_bytes()
    (watch.inbox / "a.mkv").write_bytes(whole[: len(whole) // 2])
    (watch.inbox / "bad.mkv").write_text("no recording")
    record(watch.inbox / "b.mkv.part", 10, 13)
    assert watch.after(9) == {} and not watch.opened
    assert watch.after(100) == {}, "one lacks its end, and one has a temporary name"
    (watch.inbox / "a.mkv").write_bytes(whole)
    (watch.inbox / "b.mkv.part").rename(watch.inbox / "b.mkv")
    assert watch.after(10) == {"a": (10, True), "b": (3, True)}
    assert capsys.readouterr().err.count("bad.mkv") == 1 and watch.opened.count("bad.mkv") > 1
    assert dict(summary(watch.out)[["run", "status"]].to_numpy()) == {"a": "tracked", "b": "tracked", "bad": "failed"}
    watch.opened.clear()
    watch.restart()
    assert len(watch.after(10)) == 2 and set(watch.opened) == {"bad.mkv"}


def test_a_file_that_was_cut_off_is_taken_in_the_end_and_again_if_it_grows(watch):
    record(watch.inbox / "day" / "0.mkv", 0, 10)
    watch.after(10)
    for path in (record(watch.inbox / "a.mkv", 0, 4), record(watch.inbox / "day" / "1.mkv", 10, 14)):
        os.truncate(path, path.stat().st_size * 6 // 10)
        os.utime(path, (1e9, 1e9))
    assert watch.after(10) == {"day": (10, True)}
    assert watch.after(600) == {"a": (2, True), "day": (12, True)}
    record(watch.inbox / "a.mkv", 0, 4)
    assert watch.after(10)["a"] == (4, True)


def test_a_series_carries_on_and_loses_nothing(watch, capsys):
    day = watch.inbox / "north" / "monday"
    record(day / "0.mkv", 0, 10)
    assert watch.after(10) == {"monday": (10, True)}
    record(day / "2.mkv", 20, 25)
    last = record(day / "3.mkv", 25, 30)
    os.truncate(last, last.stat().st_size // 2)
    os.utime(last, (1e9, 1e9))
    assert watch.after(10) == {"monday": (15, False)} and "monday: unfinished" in capsys.readouterr().out

    watch.restart("tracker.max_gap_s=5")
    record(day / "1.mkv", 10, 20), record(last, 25, 30)
    assert watch.after(10) == {"monday": (30, True)}, "a late part, and other settings: it starts again"
    (day / "1.mkv").unlink()
    assert watch.after(10) == {"monday": (30, True)} and "kept as it is" in capsys.readouterr().err


def test_finished_runs_outlast_other_settings_and_other_footage(watch):
    record(watch.inbox / "a.mkv", 0, 3)
    watch.after(10)
    before = (watch.out / "a" / "run.json").read_bytes()
    (watch.out / ".watch.json").write_text("damaged")
    watch.restart("tracker.max_gap_s=5")
    watch.after(10)
    assert summary(watch.out)["status"].tolist() == ["skipped"]
    record(watch.inbox / "a.mkv", 10, 20)
    watch.after(10)
    assert (watch.out / "a" / "run.json").read_bytes() == before and watch.opened == ["a.mkv"] * 3


def test_work_goes_on_once_a_full_disk_has_room(watch, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    record(watch.inbox / "a.mkv", 0, 3)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert watch.after(10) == {} and "No space left" in capsys.readouterr().err
    assert watch.after(10) == {"a": (3, True)} and summary(watch.out)["status"].tolist() == ["tracked"]


def test_the_command_keeps_a_report_and_ends_on_sigterm(start, cli, tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox" / "site.yaml").write_text("name: Till\ncamera: {height_m: 2.6, down_deg: 90}")
    report = tmp_path / "report.html"
    words = ["track", tmp_path / "inbox", "-o", tmp_path / "out", "--watch", "--report", report, *SETTINGS]
    report.write_text("mine")
    assert "not this watch's report" in cli(*words).err and report.read_text() == "mine"
    report.unlink()
    running = start("-m", "rgbdgpu", *words, "batch.settle_s=0.2")
    record(tmp_path / "a.mkv", 0, 5).rename(tmp_path / "inbox" / "a.mkv")
    wait_for(report.exists, running)
    assert "Till" in report.read_text() and "in use by another" in cli(*words).err
    running.send_signal(signal.SIGTERM)
    assert running.wait() == 0 and Run(tmp_path / "out" / "a").info.finished


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["inbox", "-o", "inbox/out"], "lies in the watched folder"),
        (["absent", "-o", "out"], "absent is not there"),
        (["inbox", "-o", "out", "--overwrite"], "goes with none of"),
        (["inbox", "-o", "out", "source.start_time=2026-03-02T09:00:00Z"], "the same start"),
    ],
)
def test_what_cannot_work_is_refused_at_once(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    Path("inbox").mkdir()
    assert message in cli("track", "--watch", *words).err


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_service_is_valid(tmp_path):
    text = (Path(__file__).parents[2] / "systemd" / "rgbdgpu-watch.service").read_text()
    program, words = re.search(r"(?m)^ExecStart=(\S+) (.*)", text).groups()
    assert parse(words.split()).watch
    (unit := tmp_path / "rgbdgpu-watch.service").write_text(text.replace(program, sys.executable))
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr
