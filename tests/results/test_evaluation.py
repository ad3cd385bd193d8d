import json
import runpy
import tracemalloc

import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu.core.errors import UserError
from rgbdgpu.results.evaluation import evaluate, score_detections, score_tracks
from rgbdgpu.results.run import Run, RunInfo

NOBODY = (None, None, None, None)


def truth_of(*rows):
    return pd.DataFrame(rows, columns=["frame", "track_id", "x_m", "y_m", "scored"], dtype=float)


def tracks_of(*rows):
    return pd.DataFrame(rows, columns=["frame", "track_id", "x_m", "y_m"], dtype=float)


def detections_of(*rows):
    return pd.DataFrame(rows, columns=["frame", "x_m", "y_m", "score"], dtype=float)


def crowd(seed, grid_m=None):
    """Close walkers, and results with misses, strays and changing ids. On a grid, distances and scores tie."""
    random = np.random.default_rng(seed)
    frames, people = 30, 7
    frame, person = np.mgrid[:frames, :people].reshape(2, -1)
    xy = (random.uniform(0, 2.5, (people, 2)) + random.normal(0, 0.1, (frames, people, 2)).cumsum(0)).reshape(-1, 2)
    truth = truth_of(*np.c_[frame, person, xy, random.random(len(xy)) < 0.85])
    truth = truth[(random.random(len(xy)) < 0.9) & ~np.isin(frame, [3, 4])]
    truth = pd.concat([truth, truth_of((4, *NOBODY))])
    ids = person + people * (random.random((frames, people)) < 0.1).cumsum(0).ravel()
    seen = np.c_[frame, ids, xy + random.normal(0, 0.2, xy.shape)][random.random(len(xy)) < 0.85]
    strays = np.c_[random.integers(0, frames, 40), 1000 + np.arange(40), random.uniform(0, 2.5, (40, 2))]
    found = tracks_of(*seen, *strays).assign(score=random.normal(size=len(seen) + 40))
    if grid_m:
        truth, found = ((table / grid_m).round() * grid_m for table in (truth, found))
    return (table.iloc[random.permutation(len(table))].reset_index(drop=True) for table in (truth, found))


def test_detections_are_ranked_by_score():
    truth = truth_of((0, 1, 0, 0, 1), (0, 2, 2, 0, 1), (0, 3, 4, 0, 1), (0, 4, 6, 0, 0), (1, *NOBODY))
    on_unscored, unlisted_frame = (0, 6, 0, 9), (2, 0, 0, 9)
    hit, duplicate, in_empty_frame, at_the_radius = (0, 0.4, 0, 4), (0, 0, 0, 3), (1, 0, 0, 2), (0, 2.5, 0, 1)
    found = detections_of(duplicate, on_unscored, at_the_radius, hit, unlisted_frame, in_empty_frame)
    scores = score_detections(truth, found)
    assert (scores.people, scores.break_even, scores.top_recall) == (3, 1 / 3, 2 / 3)
    assert scores.average_precision == (1 + 2 / 4) / 3
    assert scores.curve.to_numpy().tolist() == [[4, 1, 1 / 3], [3, 1 / 2, 1 / 3], [2, 1 / 3, 1 / 3], [1, 1 / 2, 2 / 3]]


def test_equal_scores_earn_nothing_and_make_one_point_of_the_curve():
    scores = score_detections(truth_of((0, 1, 0, 0, 1)), detections_of((0, 0, 0, 1), (0, 3, 0, 1)))
    assert (scores.break_even, scores.average_precision) == (0, 0.5)
    assert scores.curve.to_numpy().tolist() == [[1, 0.5, 1]]


def test_a_track_that_breaks_in_two():
    truth = truth_of(*[(frame, 1, 0, 0, 1) for frame in range(10)])
    scores = score_tracks(truth, tracks_of(*[(frame, 7 + (frame >= 6), 0, 0) for frame in range(10)]))
    assert (scores.switches, scores.truth_tracks, scores.found_tracks) == (1, 1, 2)
    assert (scores.mota, scores.idf1, scores.det_a) == (0.9, 0.6, 1)
    assert (scores.ass_a, scores.hota) == pytest.approx((0.6**2 + 0.4**2, 0.52**0.5))


def test_hota_counts_the_thresholds_that_an_error_passes():
    scores = score_tracks(truth_of((0, 1, 0, 0, 1)), tracks_of((0, 1, 0.32, 0)))
    assert (scores.mota, scores.mean_error_m, scores.hota) == pytest.approx((1, 0.32, 13 / 19))


def test_a_person_keeps_their_track_though_another_is_nearer():
    truth = truth_of((0, 1, 0, 0, 1), (1, 1, 0, 0, 1), (2, 1, 0, 0, 1))
    scores = score_tracks(truth, tracks_of((0, 7, 0, 0), (2, 8, 0, 0), (2, 7, 0.4, 0)))
    assert (scores.misses, scores.false_alarms, scores.switches, scores.mean_error_m) == (1, 1, 0, 0.2)


def test_unscored_people_and_unlisted_frames_cost_nothing():
    truth = truth_of((0, 1, 0, 0, 1), (0, 2, 2, 0, 0), (0, 3, 4, 0, 0))
    scores = score_tracks(truth, tracks_of((0, 7, 0, 0), (0, 8, 2, 0), (1, 9, 0, 0)))
    assert (scores.people, scores.mota, scores.idf1, scores.hota, scores.found_tracks) == (1, 1, 1, 1, 1)


def test_idf1_takes_the_best_pairing_and_not_the_longest_overlap():
    meetings = [(1, 7)] * 3 + [(1, 8)] * 2 + [(2, 7)] * 2
    truth = truth_of(*[(frame, person, 0, 0, 1) for frame, (person, _) in enumerate(meetings)])
    tracks = tracks_of(*[(frame, track, 0, 0) for frame, (_, track) in enumerate(meetings)])
    assert score_tracks(truth, tracks).idf1 == pytest.approx(4 / 7)


def test_a_long_chain_of_tracks_needs_no_matrix_of_all_ids():
    frame, place = np.mgrid[:200, :100].reshape(2, -1)
    truth, step = pd.DataFrame({"frame": frame, "x_m": 2.0 * place, "y_m": 0.0}), 200 * place + frame
    tracemalloc.start()
    try:
        scores = score_tracks(truth.assign(track_id=step // 2), truth.assign(track_id=(step + 1) // 2))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (scores.truth_tracks, scores.switches, scores.idf1) == (10_000, 10_000, 0.5)
    assert peak_bytes < 10_000**2 / 2


@pytest.mark.parametrize(
    ("seed", "expected"),
    [(0, (0.3348073668, 0.4443053376, 0.2537436104)), (1, (0.4004264716, 0.4626006713, 0.3493317956))],
)
def test_hota_equals_that_of_trackeval(seed, expected):
    """The values are those of TrackEval 1.3.0, given the similarity max(0, 1 - distance)."""
    truth, found = crowd(seed)
    scores = score_tracks(truth.drop(columns="scored"), found)
    assert (scores.hota, scores.det_a, scores.ass_a) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("grid_m", [None, 0.25])
@pytest.mark.parametrize("seed", range(5))
def test_figures_equal_those_of_the_reference_scorer(shared, seed, grid_m):
    reference = runpy.run_path(shared / "tools" / "score.py")
    truth, found = crowd(seed, grid_m)
    for score in (score_detections, score_tracks):
        expected, scores = reference[score.__name__](truth, found), score(truth, found)
        assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.fixture
def evaluated(tmp_path):
    def evaluated(truth_rows, *tracks):
        camera = {"fps": 5, "depth": {"width": 64, "height": 48, "fx": 50, "fy": 50, "cx": 32, "cy": 24, "unit_m": 1}}
        info = RunInfo(
            fps=10,
            input="shop",
            fingerprint="",
            config={},
            backend="cpu",
            camera=camera,
            site={},
            frames=3,
            finished=True,
        )
        (tmp_path / "run.json").write_text(info.model_dump_json())
        tracks_of(*tracks).to_parquet(tmp_path / "tracks.parquet")
        tracks_of(*tracks).rename(columns={"track_id": "score"}).to_parquet(tmp_path / "detections.parquet")
        (tmp_path / "truth.csv").write_text("frame,track_id,x_m,y_m\n" + truth_rows)
        return evaluate(Run(tmp_path), tmp_path / "truth.csv")

    return evaluated


def test_a_run_is_summarised(evaluated):
    evaluation = evaluated("0,anna,0,0\n1,anna,0,1\n2,,,\n", (0, 7, 0.1, 0))
    for figure in ("frames 3", "break-even 0.500", "MOTA 0.500", "IDF1 0.667", "misses 1", "10.0 cm"):
        assert figure in evaluation.summary()
    document = json.loads(json.dumps(evaluation.as_dict(), allow_nan=False))
    assert (document["detections"]["break_even"], document["tracks"]["misses"]) == (0.5, 1)


def test_empty_results_miss_everyone(evaluated):
    evaluation = evaluated("0,1,0,0\n")
    tracks = evaluation.tracks
    assert (evaluation.detections.break_even, tracks.mota, tracks.idf1, tracks.hota, tracks.misses) == (0, 0, 0, 0, 1)
    assert "nothing matches" in evaluation.summary()


def test_truth_with_nobody_counts_only_false_alarms(evaluated):
    evaluation = evaluated("0,,,\n", (0, 7, 0, 0))
    document = json.loads(json.dumps(evaluation.as_dict(), allow_nan=False))
    assert (document["detections"]["break_even"], document["tracks"]["mota"]) == (None, None)
    assert "false alarms 1" in evaluation.summary()


@pytest.mark.parametrize(
    ("truth", "tracks", "message"),
    [
        ("3,1,0,0\n", [], r"truth.csv: lists frame 3, but the recording has only frames 0 to 2"),
        ("0,1,0,0\n", [(0, 7, np.nan, 0)], "not a finite number"),
        ("0,1,0,0\n", [(0, 7, 0, 0), (0, 7, 1, 0)], "a track twice in one frame"),
    ],
)
def test_what_cannot_be_scored_is_refused(evaluated, truth, tracks, message):
    with pytest.raises(UserError, match=message):
        evaluated(truth, *tracks)


def test_the_curve_is_saved_as_a_table_or_a_picture(evaluated, tmp_path):
    evaluation = evaluated("0,1,0,0\n", (0, 2, 0, 0), (0, 1, 3, 0))
    evaluation.save_curve(tmp_path / "curve.csv")
    assert (tmp_path / "curve.csv").read_text() == "threshold,precision,recall\n2.0,1.0,1.0\n1.0,0.5,1.0\n"
    evaluation.save_curve(tmp_path / "curve.png")
    assert np.ptp(cv2.imread(tmp_path / "curve.png"), axis=2).max() > 100, "the curve is the only thing in colour"
    with pytest.raises(UserError, match=r"\.csv or \.png"):
        evaluation.save_curve(tmp_path / "curve.doc")
    with pytest.raises(UserError, match="cannot be written"):
        evaluation.save_curve(tmp_path / "curve.csv" / "curve.csv")
