"""What both trackers promise of blocks, of their state and of bad input."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from subprocess import run

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from rgbdgpu import load_settings
from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.core.resources import NATIVE_DIR
from rgbdgpu.track import TrackerState, link, make_tracker
from tests.kernels.threads import SANITIZERS, run_sanitized
from tests.track.walkers import ROOM, Walker, film

JSON = TypeAdapter(TrackerState)
METHODS = ["tracker=default", "tracker.misfit_gain_s=0.5", "tracker=paper"]


@cache
def settings_for(override):
    return load_settings(override).tracker


def crowd(seed=0):
    rng = np.random.default_rng(seed)
    walkers = [
        Walker(
            [(time_s, *rng.uniform(-4.5, 4.5, 2)) for time_s in np.sort(rng.uniform(0, 14, 3))],
            shirt=rng.integers(3),
            hidden_s=np.sort(rng.uniform(0, 14, 2)),
        )
        for _ in range(8)
    ]
    frames = [found if found.frame % 2 else replace(found, appearance=None) for found in film(walkers, 12, 8)]
    return replace(DetectionBlock.of(frames), visibility=ROOM)


def restored(settings, tracker):
    return make_tracker(settings, JSON.validate_json(JSON.dump_json(tracker.state())))


@given(st.sampled_from(METHODS), st.integers(0, 1000), st.lists(st.integers(0, 96), max_size=8))
def test_results_depend_on_neither_the_blocks_nor_where_the_state_was_saved(method, seed, cuts):
    settings, found = settings_for(method), crowd(seed)
    tracker, frames = make_tracker(settings), []
    for first, end in pairwise([0, *sorted(cuts), len(found)]):
        frames += tracker.update(found.part(first, end))
        present, tracker = tracker.present(), restored(settings, tracker)
        assert tracker.present() == present
    assert [*frames, *tracker.finish()] == list(link(found, settings))


def test_a_restored_tracker_finishes_with_the_map_that_it_had():
    """Only the map tells that the second is not the first."""
    twins = Walker([(0, 1, 0), (3, 3.95, 0)]), Walker([(4, 3.95, 0), (5, 3, 0)])
    settings, found = settings_for("tracker=default"), DetectionBlock.of(list(film(twins, 5)))
    for visibility, ids in ((ROOM, {1, 2}), (None, {1})):
        tracker = make_tracker(settings)
        tracker.update(replace(found, visibility=visibility))
        assert set(restored(settings, tracker).finish().people["track_id"]) == ids


@pytest.mark.parametrize("method", METHODS)
def test_a_state_is_a_snapshot(method):
    settings, found = settings_for(method), crowd()
    tracker = make_tracker(settings)
    tracker.update(found.part(0, 50))
    state = tracker.state()
    before = JSON.dump_json(state)
    for own in (tracker, make_tracker(settings, state)):
        own.update(found.part(50, 96))
        own.finish()
    assert JSON.dump_json(state) == before


def test_a_damaged_state_is_refused():
    tracker = make_tracker(settings_for("tracker=default"))
    tracker.update(crowd())
    state = tracker.state()
    document = json.loads(JSON.dump_json(state))
    text = document["archive"][2]
    document["archive"][2] = text[:99] + ("B" if text[99] == "A" else "A") + text[100:]
    with pytest.raises(ValidationError, match="damaged"):
        JSON.validate_python(document)
    with pytest.raises(ValueError, match="damaged"):
        make_tracker(settings_for("tracker=default"), state.model_copy(update={"archive": state.archive[:-1]}))
    with pytest.raises(ValueError, match="not that of tracker=paper"):
        make_tracker(settings_for("tracker=paper"), state)


@pytest.mark.parametrize("method", METHODS)
def test_time_must_advance(method):
    tracker, found = make_tracker(settings_for(method)), crowd()
    tracker.update(found.part(0, 5))
    with pytest.raises(ValueError, match=r"frame 4 .* not later"):
        tracker.update(found.part(4, 9))


@pytest.mark.parametrize(
    ("column", "spoil", "reason"),
    [
        ("time_s", lambda time_s: time_s + np.inf, "no finite time"),
        ("xy_m", lambda xy_m: xy_m * np.nan, "not a finite number"),
        ("xy_m", lambda xy_m: xy_m[1:], "has the shape"),
        ("start", lambda start: 2 * start, "rows that the block lacks"),
        ("appearance", lambda appearance: appearance[:3], "appearance row that the block lacks"),
        ("appearance", lambda appearance: appearance[:, :4], "differ in shape"),
    ],
)
def test_an_unsound_block_is_refused_and_changes_nothing(column, spoil, reason):
    tracker, found = make_tracker(settings_for("tracker=default")), crowd()
    tracker.update(found.part(0, 48))
    before, later = JSON.dump_json(tracker.state()), found.part(48, 96)
    with pytest.raises(ValueError, match=reason):
        tracker.update(replace(later, **{column: spoil(getattr(later, column))}))
    assert JSON.dump_json(tracker.state()) == before


def test_the_compiled_tracker_under_the_sanitizers(tmp_path):
    program, source = tmp_path / "exercise", Path(__file__).with_name("exercise_tracker.cpp")
    checks = f"-fsanitize={SANITIZERS['memory']}", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"
    run(["g++", "-std=c++17", *checks, f"-I{NATIVE_DIR}", source, "-o", program], check=True)
    counts = json.loads(run_sanitized([program], b""))
    assert counts["wrong_assignments"] == 0
    assert min(counts["people"], counts["states_refused"], counts["states_accepted"]) > 100
