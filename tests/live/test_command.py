"""The command as a process of its own, with real signals and pipes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from rgbdgpu import Run, analyze
from rgbdgpu.cli.arguments import parse
from rgbdgpu.live.nonblocking import NonBlockingWriter
from rgbdgpu.page.server import Page
from tests.live.helpers import QUICK, assert_whole, wait_for

LINES = "lines: {a: [[-3, 3], [3, 3]], b: [[-3, 4], [3, 4]], c: [[0, 1], [0, 7]], d: [[-3, 5], [3, 5]]}\n"
WITH_A_STAND_IN = (
    "import sys; from rgbdgpu.cli import main; from tests.live import stand_in;"
    "sys.modules['pyk4a'] = stand_in.sdk(stand_in.Camera(sys.argv[1], interval_s=0.05)); sys.exit(main(sys.argv[2:]))"
)


@pytest.fixture
def start(footage, tmp_path):
    def start(*overrides):
        words = [sys.executable, "-c", WITH_A_STAND_IN, footage, "live", "-o", tmp_path, "--jsonl", *QUICK, *overrides]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(words, cwd=Path(__file__).parents[2], **pipes))
        return started[-1]

    started = []
    yield start
    for process in started:
        with process:
            process.kill()


def read_lines(process, count):
    return [json.loads(process.stdout.readline()) for _ in range(count)]


def test_ctrl_c_ends_the_run_and_the_output_is_json_alone(start, tmp_path):
    process = start("page.enabled=true", "page.port=0")
    lines = read_lines(process, 20)
    url = next(line for line in process.stderr if line.startswith("page:")).split()[1]
    with build_opener(ProxyHandler({})).open(f"{url}api/state") as answer:
        assert json.load(answer)["health"]["state"] == "running"
    (tmp_path / "site.yaml").write_text("lines: {door: [[-2, 3], [2, 3]]}\n")
    wait_for(lambda: Run(tmp_path / lines[0]["run"]).info.site.lines)
    process.send_signal(signal.SIGINT)
    lines += map(json.loads, process.stdout)
    assert process.wait() == 0
    run = Run(tmp_path / lines[0]["run"])
    assert_whole(run)
    assert (list(run.info.site.lines), run.info.site_file) == (["door"], str(tmp_path / "site.yaml"))
    lines = [line for line in lines if line["state"] != "ended"]
    assert len(lines) == run.info.frames_read
    assert {person["track_id"] for line in lines for person in line["people"]} <= set(run.tracks()["track_id"])
    since = datetime.fromisoformat(lines[-1]["time"]) - run.info.start_time
    assert since.total_seconds() == pytest.approx(lines[-1]["time_s"], abs=0.002)


def test_kill_9_loses_a_moment_and_the_next_start_finishes_the_run_and_its_events(start, tmp_path, broker):
    (site := tmp_path / "site.yaml").write_text(LINES)
    process = start(f"mqtt.broker={broker.url}")
    last = read_lines(process, 50)[-1]
    wait_for(lambda: Run(tmp_path / last["run"]).info.frames > last["frame"])
    process.kill()
    process.wait()
    crashed = Run(tmp_path / last["run"])
    tracks, seen = crashed.tracks(), {person["track_id"] for person in last["people"] if person["observed"]}
    assert not crashed.info.finished
    assert seen <= set(tracks.loc[tracks["frame"] == last["frame"], "track_id"])
    assert tracks["time_s"].max() > crashed.info.duration_s - 1.5, "the tracker's lag is not lost"

    wait_for(lambda: broker.states()[-1:] == ["offline"])
    process = start(f"mqtt.broker={broker.url}")
    (line,) = read_lines(process, 1)
    process.stdout.close()
    wait_for(lambda: Run(tmp_path / line["run"]).info.frames_read > 20)
    process.terminate()
    assert process.wait() == 0
    assert "JSON lines were left out" in process.stderr.read()
    assert line["run"] != last["run"]
    for folder in filter(Path.is_dir, tmp_path.iterdir()):
        assert_whole(Run(folder))
    assert Run(crashed.path).tracks().equals(tracks)

    wait_for(lambda: "stopped" in broker.states())
    columns = ["run", "line", "direction", "track_id"]
    told = Counter(tuple(event[key] for key in columns) for event in broker.unique("crossings"))
    stored = [analyze(tmp_path / own["run"], site=site).table("crossings")[columns] for own in (last, line)]
    kept = Counter(row for table in stored for row in table.itertuples(index=False, name=None))
    unsaved = [e for e in broker.unique("crossings") if tuple(e[key] for key in columns) in told - kept]
    assert len(stored[0]) and not kept - told
    assert not unsaved or max(e["time_s"] for e in unsaved if e["run"] == last["run"]) > crashed.info.duration_s - 6
    today = stored[0].groupby("direction").size().to_dict()
    # The stand-in is faster than real time, so the first run's times may lie after the second's start.
    restored = next(own for own in broker.unique("counts") if own["time"] == line["time"])["lines"].values()
    assert {way: sum(own[way] for own in restored) for way in today} == today


def test_the_page_counts_what_the_report_counts_since_midnight(cli, camera, tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text(LINES)
    show, close, wall, on_page = Page.show, Page.__exit__, time.time, {}

    def script():
        for step in (
            lambda: monkeypatch.setattr(time, "time", lambda: wall() + 90_000),
            lambda: (tmp_path / "site.yaml").write_text(LINES + "area: [[-4, 0], [4, 0], [4, 8], [-4, 8]]\n"),
            lambda: signal.raise_signal(signal.SIGINT),
        ):
            while (index := (yield)) < 40:
                pass
            step()
            while (yield) >= index:
                pass

    def showing(page, frame, *rest):
        show(page, frame, *rest)
        if frame:
            steps.send(frame.index)

    def closing(page, *_):
        with build_opener(ProxyHandler({})).open(f"{page.url}api/state") as answer:
            on_page.update({line["name"]: [line["in"], line["out"]] for line in json.load(answer)["counts"]["lines"]})
        close(page)

    next(steps := script())
    monkeypatch.setattr(Page, "show", showing)
    monkeypatch.setattr(Page, "__exit__", closing)
    assert cli("live", "-o", tmp_path, *QUICK, "page.enabled=true", "page.port=0").code == 0
    analysis = analyze(tmp_path)
    crossings, (yesterday, *today) = analysis.table("crossings"), sorted(analysis.table("runs")["run"])
    assert (len(today), set(crossings["run"])) == (2, {yesterday, *today})
    counts = Counter(crossings.loc[crossings["run"] != yesterday, ["line", "direction"]].itertuples(index=False))
    assert on_page == {name: [counts[name, "in"], counts[name, "out"]] for name in "abcd"}


def test_a_reader_who_reads_nothing_holds_nothing_up_and_later_gets_the_newest_lines():
    read_end, write_end = os.pipe()
    with open(read_end) as reader:  # noqa: PTH123
        with NonBlockingWriter(write_end) as outlet:
            for number in range(5000):
                outlet.write(f"{number:<500}")
            os.close(write_end)
            numbers = [int(next(reader))]
            while numbers[-1] < 4999:
                numbers.append(int(next(reader)))
        assert numbers == sorted(numbers)
        assert len(numbers) + outlet.skipped == 5000 > 3 * len(numbers)


def test_a_replay_takes_its_real_time_and_never_touches_an_earlier_run(cli, shop_copy, tmp_path):
    for image in [*shop_copy.glob("*/00001*"), *shop_copy.glob("*/0000[23]*")]:
        image.unlink()
    (shop_copy / "depth/000004.png").write_bytes(b"damaged")
    (shop_copy / "true-site.yaml").rename(shop_copy / "site.yaml")
    (tmp_path / "out" / "shop").mkdir(parents=True)
    (tmp_path / "out" / "shop" / "run.json").write_text("earlier")
    started_s = time.monotonic()
    assert cli("live", "-o", tmp_path / "out", "--replay", shop_copy, "page.enabled=false").code == 0
    assert time.monotonic() - started_s > 9 / 6
    info = Run(tmp_path / "out" / "shop-2").info
    assert (tmp_path / "out" / "shop" / "run.json").read_text() == "earlier"
    assert (info.frames, info.site_file) == (10, str(shop_copy / "site.yaml"))
    assert [gap.frame for gap in info.gaps if gap.kind == "unreadable"] == [4]
    assert "into the recording" in cli("live", "-o", shop_copy / "out", "--replay", shop_copy).err
    assert "is a run; give -o" in cli("live", "-o", tmp_path / "out/shop-2", "--replay", shop_copy).err
    assert "is a file; give -o" in cli("live", "-o", tmp_path / "out/shop/run.json", "--replay", shop_copy).err


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_service_is_valid(tmp_path):
    text = (Path(__file__).parents[2] / "systemd" / "rgbdgpu-live@.service").read_text()
    program, words = re.search(r"(?m)^ExecStart=(\S+) (.*) \$OPTIONS", text).groups()
    assert parse(words.split()).command == "live"
    (unit := tmp_path / "rgbdgpu-live@door.service").write_text(text.replace(program, sys.executable))
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and "rgbdgpu" not in checked.stderr
