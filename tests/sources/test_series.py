import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from rgbdgpu import open_recording
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.naming import named_time
from rgbdgpu.geometry.site import Site
from rgbdgpu.simulate import MkvWriter
from rgbdgpu.sources import SourceSettings
from tests.sources.writers import CAMERA, FORMATS, START, BagWriter, camera_of, numbered, numbers, write

BERLIN = Site(time_zone=ZoneInfo("Europe/Berlin"))
CAPTURES = numbered(60)
CUTS = (0, 17), (17, 43), (43, 60)


def aged(path):
    """Opening waits a moment for what was just written."""
    for own in (path, *path.glob("*")):
        os.utime(own, (1e9, 1e9))
    return path


def put(day, name, span, kind="folder"):
    """Formats with time stamps keep those of the uncut footage."""
    (scratch := day / ".scratch").mkdir(parents=True)
    path = write(kind, scratch, numbered(60, camera_of(kind))[slice(*span)])
    path = path.rename(day / (name + path.suffix))
    scratch.rmdir()
    return aged(path)


def mkv(day, name, span, date_s=None, clock_s=None, serial="", camera=CAMERA):
    """As a recorder writes it: stamps from 0, the camera's clock in a tag, and a date with whole seconds."""
    day.mkdir(exist_ok=True)
    tags = {"K4A_DEVICE_SERIAL_NUMBER": serial}
    if clock_s is not None:
        tags["K4A_START_OFFSET_NS"] = str(round(clock_s * 1e9))
    date = None if date_s is None else START + timedelta(seconds=int(date_s))
    with MkvWriter(day / f"{name}.mkv", camera, date, tags=tags) as file:
        for k, capture in enumerate(CAPTURES[slice(*span)]):
            file.write(k / 10, *capture[1:])
    return aged(day / f"{name}.mkv")


def clock(seconds):
    return f"{datetime(2026, 3, 2, 9) + timedelta(seconds=seconds):%Y-%m-%d_%H-%M-%S}"


def read(path, **options):
    """Each frame's capture and time, and the gaps."""
    recording = open_recording(path, **options)
    frames = [(numbers(frame)[0], round(frame.time_s, 6)) for frame in recording]
    return frames, [(gap.kind, round(gap.time_s, 3), round(gap.duration_s, 3)) for gap in recording.gaps]


def footage(*spans):
    """Each span is (first, end) or (first, end, delay in seconds)."""
    return [(k, round(k / 10 + sum(late_s), 6)) for first, end, *late_s in spans for k in range(first, end)]


WHOLE = footage((0, 60)), []


@pytest.mark.parametrize("kind", FORMATS)
def test_the_parts_names_need_not_be_utf8(tmp_path, kind):
    for number, span in enumerate(CUTS):
        put(tmp_path / "day", os.fsdecode(b"caf\xe9-%d" % number), span, kind)
    assert read(tmp_path / "day") == WHOLE


@pytest.mark.parametrize("kind", FORMATS)
def test_a_series_gives_the_frames_of_the_uncut_footage_from_any_bookmark(tmp_path, kind):
    day = tmp_path / "day"
    for span in CUTS:
        put(day, f"till_{clock(0.6 + span[0] / 10)}", span, kind)
    for stray in ("notes.txt", "truth.csv", "._x.mkv", "preview.mkv"):
        (day / stray).write_text("stray")
    (day / "logs").mkdir()
    series, uncut = open_recording(aged(day)), open_recording(write(kind, tmp_path, numbered(60, camera_of(kind))))

    def facts(frames):
        return [(frame.index, frame.time_s, numbers(frame)) for frame in frames]

    frames = list(series)
    assert facts(frames) == facts(uncut) and not series.gaps
    for after in (0, 15, 16, 17, 24, 42, 59):
        assert facts(series.frames(frames[after].bookmark)) == facts(frames[after + 1 :])
    if kind in ("folder", "open3d", "tum", "mkv"):
        assert facts(series.sample(9)) == facts(uncut.sample(9))
    assert int(series.depth_near(4.4)[1][0, 0]) == 2044
    for recording in (series, uncut):
        late = [fact[1:] for fact in facts(recording.frames(recording.bookmark_before(5.5)))]
        assert len(late) < 50 and late[-5:] == [fact[1:] for fact in facts(frames[55:])]


@pytest.mark.parametrize("phase_s", [0, 0.35, 0.95])
@pytest.mark.parametrize("clock_s", [None, 0.3, 4e6])
def test_whole_seconds_invent_no_gap(tmp_path, phase_s, clock_s):
    for name, first in zip("fedcba", range(0, 60, 11), strict=True):
        mkv(tmp_path, name, (first, first + 11), phase_s + first / 10, clock_s and clock_s + first / 10)
    assert read(tmp_path) == WHOLE
    assert open_recording(tmp_path).start_time == START


@pytest.mark.parametrize(
    ("date_s", "clock_s", "late_s"),
    [(2, 902.3, 0.3), (3602, 902, 3600), (62, 0.3, 60), (32, 902, 0), (4, 0.3, 2)],
    ids=["three frames lost", "an hour to restart in", "restarted", "the computer's clock was set", "a short restart"],
)
def test_the_cameras_clock_counts_where_it_ran_on(tmp_path, date_s, clock_s, late_s):
    mkv(tmp_path, "a", (0, 20), 0, 900)
    mkv(tmp_path, "b", (20, 40), date_s, clock_s)
    assert read(tmp_path) == (footage((0, 20), (20, 40, late_s)), [("missing", 2, late_s)] if late_s else [])


@pytest.mark.parametrize("kind", ["folder", "mkv", "mcap", "tum"])
def test_overlaps_and_copies_count_once(tmp_path, kind):
    for span in ((0, 34), (15, 50), (20, 30), (50, 60)):
        path = put(tmp_path, clock(span[0] / 10), span, kind)
    copy = shutil.copytree if path.is_dir() else shutil.copy2
    for name in (f"{path.stem} (1)", "backup"):
        copy(path, path.with_stem(name))
    (tmp_path / f"latest{path.suffix}").symlink_to(path)
    assert read(tmp_path) == WHOLE
    assert len(open_recording(tmp_path)) in range(58, 63)


@pytest.mark.parametrize("keep_bytes", [0, 100, 5000])
def test_a_damaged_part_is_a_gap(tmp_path, keep_bytes):
    paths = [mkv(tmp_path, clock(first / 10), (first, first + 20)) for first in (0, 20, 40)]
    os.truncate(paths[1], keep_bytes)
    assert read(aged(tmp_path)) == (footage((0, 20), (40, 60)), [("unreadable", 2, 2)])
    recording = open_recording(tmp_path)
    list(recording)
    assert recording.gaps[0].reason.startswith(paths[1].name) and not recording.is_being_written()


def test_a_part_that_is_cut_off_gives_its_whole_frames(tmp_path):
    paths = [mkv(tmp_path, f"take{first}", (first, first + 20), first / 10, 7 + first / 10) for first in (0, 20, 40)]
    os.truncate(paths[1], int(0.53 * paths[1].stat().st_size))
    assert read(aged(tmp_path)) == (footage((0, 30), (40, 60)), [("unreadable", 3, 1)])


def test_later_bags_need_no_calibration(tmp_path):
    for span in CUTS:
        with BagWriter("ros1", tmp_path, f"shop_{clock(0)}_{span[0]}") as bag:
            if not span[0]:
                bag.calibrate(CAMERA)
            for capture in CAPTURES[slice(*span)]:
                bag.capture(capture)
    assert read(aged(tmp_path)) == WHOLE


@pytest.mark.parametrize(
    "names", ["part9 part10 part11", "000 001 002", "0 17 43", " ".join(f"{clock(0)}_{k}" for k in "123")]
)
def test_numbered_parts_lie_end_to_end(tmp_path, names):
    for name, span in zip(names.split(), CUTS, strict=True):
        put(tmp_path, name, span)
    assert read(tmp_path) == WHOLE
    assert (open_recording(tmp_path).start_time is None) == ("2026" not in names)
    assert open_recording(tmp_path, SourceSettings(start_time=START)).start_time == START


def test_a_missing_number_is_a_gap(tmp_path):
    put(tmp_path, "part1", (0, 20)), put(tmp_path, "part3", (40, 60))
    assert read(tmp_path) == (footage((0, 20), (40, 60)), [("missing", 2, 2)])


def test_a_numbered_part_that_is_cut_off_says_how_much_it_lacks(tmp_path):
    paths = [mkv(tmp_path, f"take{first // 20}", (first, first + 20)) for first in (0, 20, 40)]
    os.truncate(paths[1], int(0.53 * paths[1].stat().st_size))
    assert read(aged(tmp_path)) == (footage((0, 30), (40, 60)), [("unreadable", 3, 1)])


def test_a_part_without_a_time_among_timed_ones_is_named(tmp_path):
    mkv(tmp_path, clock(0), (0, 20)), mkv(tmp_path, clock(2), (20, 40)), mkv(tmp_path, "trial", (40, 45))
    with pytest.raises(UserError, match=r"trial\.mkv has no start time"):
        open_recording(tmp_path)


@pytest.mark.parametrize("names", ["monday tuesday", "cam1 cam2", "2026-03-02 2026-03-03", "take1 take70"])
def test_parts_in_no_certain_order_are_refused(tmp_path, names):
    for name, span in zip(names.split(), CUTS, strict=False):
        put(tmp_path, name, span)
    with pytest.raises(UserError, match=rf"start time in each name.*batch, give {tmp_path}/\*/"):
        open_recording(tmp_path)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"serial": "2"}, "serial numbers"),
        ({"camera": CAMERA.replace(depth=CAMERA.depth.replace(fx=CAMERA.depth.fx + 0.5))}, "depth lenses"),
        ({"camera": CAMERA.replace(fps=5)}, "frame rates"),
        ({"date_s": 0}, "at the same time"),
        ({"date_s": 1}, "at the same time"),
    ],
)
def test_different_cameras_are_refused(tmp_path, other, cause):
    mkv(tmp_path, "1", (0, 40), 0, serial="1")
    mkv(tmp_path, "2", (40, 60), **{"date_s": 4, "serial": "1"} | other)
    with pytest.raises(UserError, match=rf"{cause}.*batch, give {tmp_path}/\*\.mkv"):
        open_recording(tmp_path)


def test_somebody_before_the_camera_at_a_seam_is_no_other_view(tmp_path):
    put(tmp_path, clock(0), (0, 20))
    blocked = CAPTURES[20]._replace(depth=CAPTURES[20].depth // 2)
    write("folder", tmp_path, [blocked, *CAPTURES[21:]]).rename(tmp_path / clock(2))
    aged(tmp_path / clock(2))
    series = open_recording(aged(tmp_path))
    assert (len(list(series)), list(series.changed_views())) == (60, [])


@pytest.mark.parametrize(
    ("names", "start"),
    [
        ("2026-03-02_23-59-58 2026-03-03_00-00-00 2026-03-03_00-00-02", "2026-03-02T23:59:58+01:00"),
        ("23-59-58 00-00-00 00-00-02", "2026-03-02T23:59:58+01:00"),
        ("2026-03-29_01-59-58 2026-03-29_03-00-00 2026-03-29_03-00-02", "2026-03-29T01:59:58+01:00"),
        ("2026-10-25_01-59-58 2026-10-25_02-00-00 2026-10-25_02-00-02", "2026-10-25T01:59:58+02:00"),
        ("2026-10-25_02-59-58 2026-10-25_02-00-00 2026-10-25_02-00-02", "2026-10-25T02:59:58+02:00"),
        ("2026-10-25_02-59-56 2026-10-25_02-59-58 2026-10-25_03-00-00", "2026-10-25T02:59:56+01:00"),
        ("2026-10-25T02-30-00+0100 2026-10-25_02-30-02 2026-10-25_02-30-04", "2026-10-25T02:30:00+01:00"),
    ],
)
def test_names_are_read_in_the_sites_zone(tmp_path, names, start):
    day = tmp_path / "2026-03-02"
    for name, first in zip(names.split(), (0, 20, 40), strict=True):
        put(day, name, (first, first + 20))
    (day / "site.yaml").write_text("time_zone: Europe/Berlin")
    assert read(day) == WHOLE
    assert open_recording(day).start_time.isoformat() == start


@pytest.mark.parametrize(("day", "cause"), [("2026-10-25", r"repeated.*\+0200 or \+0100"), ("2026-03-29", "time_zone")])
def test_a_time_that_is_repeated_or_skipped_is_not_guessed(tmp_path, day, cause):
    path, _ = put(tmp_path, f"{day}_02-30-00", (0, 20)), put(tmp_path, f"{day}_02-30-02", (20, 40))
    with pytest.raises(UserError, match=cause):
        open_recording(tmp_path, site=BERLIN)
    assert open_recording(path, site=BERLIN).start_time is None


def test_one_recording_takes_its_start_from_its_name_unless_it_has_its_own(tmp_path):
    named = open_recording(mkv(tmp_path, clock(10), (0, 5)), site=BERLIN)
    assert named.start_time == datetime(2026, 3, 2, 8, 0, 10, tzinfo=UTC) and not named.zone_is_assumed
    local = open_recording(named.path)
    assert local.start_time.replace(tzinfo=None) == datetime(2026, 3, 2, 9, 0, 10) and local.zone_is_assumed
    assert open_recording(mkv(tmp_path, clock(20), (0, 5), date_s=0)).start_time == START


@pytest.mark.parametrize(
    ("name", "time"),
    [
        *[
            (name, "2026-03-02T09:00:10")
            for name in (
                *("2026-03-02_09-00-10", "20260302_090010.bag", "CAM2-20260302T090010.MKV", "20260302090010"),
                *("shop_2026-03-02-09-00-10_0.bag.active", "rosbag2_2026_03_02-09_00_10", "2026-03-02T09:00:10"),
                *("2026.03.02 09.00.10.mkv", "2026-3-2 at 9.00.10 AM", "2026-03-02_09h00m10s", "2026-03-02_09H00M10S"),
                *("001514394512_2026-03-02__09-00-10", "2026-03-02_09-00-10-0500", "2026-03-02_09-00-10_zone1"),
                *("2026-03-02 - 090010", "2026\u201303\u201302 09\ua78900\ua78910", "2026-03-02/09-00-10.mkv"),
            )
        ],
        ("2026-03-02 9.00.10 pm", "2026-03-02T21:00:10"),
        ("2026-03-02_09-00", "2026-03-02T09:00:00"),
        ("2026-03-02_09-00-10.250.mkv", "2026-03-02T09:00:10.250000"),
        *[
            (name, "2026-03-02T09:00:10+00:00")
            for name in ("20260302t090010z", "2026-03-02_09-00-10_UTC", "1772442010")
        ],
        *[(f"2026-03-02T09-00-10{offset}", "2026-03-02T09:00:10-05:00") for offset in ("-0500", "-05:00", " GMT-5")],
        ("2026-03-02T09-00-10+05-30", "2026-03-02T09:00:10+05:30"),
        *[(name, None) for name in ("2026-03-02", "2026-03-02_0001", "02-03-2026_09-00-10", "2026-13-02_09-00-10")],
        *[(name, None) for name in ("take_000010", "001514394512", "09-00-10", "2026-03-02_25-00-00")],
    ],
)
def test_names(name, time):
    named = named_time(Path("/", name))
    assert (named.clock.isoformat() if named and named.is_wall_time else None) == time


def test_growth_keeps_the_earlier_parts(tmp_path):
    for span in CUTS[:2]:
        mkv(tmp_path, clock(span[0] / 10), span)
    before = open_recording(tmp_path)
    digest, (*_, last) = before.fingerprint(), before
    assert not before.is_being_written()
    mkv(tmp_path, clock(4.3), CUTS[2])
    after = open_recording(tmp_path)
    assert before.is_being_written() and after.fingerprint() != digest == after.fingerprint_up_to(before.extent())
    assert [numbers(frame)[0] for frame in after.frames(last.bookmark)] == list(range(43, 60))
    mkv(tmp_path, clock(0), (1, 18)).touch()
    assert open_recording(tmp_path).fingerprint_up_to(before.extent()) != digest


def test_a_file_that_a_process_holds_open_is_being_written(tmp_path):
    *_, last = (mkv(tmp_path, clock(span[0] / 10), span) for span in CUTS)
    os.truncate(last, last.stat().st_size // 2)
    aged(last)
    code = "import sys; file = open(sys.argv[1], 'ab'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", code, last], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert open_recording(last).is_being_written()
        series = open_recording(tmp_path)
    assert len(list(series)) == 43 and series.is_being_written()
    assert not open_recording(last).is_being_written()
    assert len(list(open_recording(tmp_path))) == 51


def test_a_folder_that_gains_images_is_being_written(tmp_path):
    _, last = put(tmp_path, clock(0), (0, 20)), put(tmp_path, clock(2), (20, 40))
    code = "import os, time\nfor k in range(20, 999): os.link('0.png', f'{k}.png'); print(flush=True); time.sleep(0.1)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=last / "depth", stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        try:
            series = open_recording(tmp_path)
            assert len(series) == 20 and series.is_being_written() and open_recording(last).is_being_written()
        finally:
            writer.kill()
    (last / "site.yaml").write_text("")
    assert not open_recording(last).is_being_written()


def test_few_parts_are_open_at_a_time(tmp_path):
    for k in range(30):
        mkv(tmp_path, f"{k}", (2 * k, 2 * k + 2), k / 5, 100 + k / 5)

    def open_parts():
        return sum(os.path.realpath(link).startswith(str(tmp_path)) for link in Path("/proc/self/fd").iterdir())

    series = open_recording(tmp_path)
    assert open_parts() <= 3 and series.fingerprint() and open_parts() <= 3
    assert read(tmp_path) == WHOLE
