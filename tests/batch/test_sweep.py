import json
import shlex

import pandas as pd
import psutil
import pytest

from tests.batch.helpers import PATIENCE_S, assert_same_tables, has_ended, looped, wait_for

OPTUNA = ("hydra/sweeper=optuna", "tracker.min_score=interval(0,3)")
COUNT_DETECTORS = """
from rgbdgpu.detect import Detector
build = Detector.__init__
def counted(*arguments, **options):
    with open({log!r}, "a") as log:
        log.write("x")
    build(*arguments, **options)
Detector.__init__ = counted
"""


def ranking(out, name="ranking.csv"):
    return pd.read_csv(out / name)


def test_a_grid_is_ranked_detects_once_and_equals_runs_alone(cli, shop, tmp_path, monkeypatch, in_workers):
    in_workers(COUNT_DETECTORS.format(log=str(tmp_path / "hooks" / "log")))
    monkeypatch.chdir(tmp_path)
    out, before = tmp_path / "a (é=1), ${b}", sorted(shop.rglob("*"))
    done = cli(
        "track", shop, "-o", out.name, "-m", "tracker=paper,default", "tracker.min_score=2,0", "sweep.metric=mota"
    )
    assert (done.code, done.err) == (0, "")
    assert (tmp_path / "hooks" / "log").read_text() == "x"
    assert {path.name for path in tmp_path.iterdir()} == {out.name, "hooks"} and sorted(shop.rglob("*")) == before
    assert {path.name for path in out.iterdir()} == {*"0123", "ranking.csv", "best.txt"}
    rows, best = ranking(out), (out / "best.txt").read_text()
    assert rows["mota"].is_monotonic_decreasing and rows["mota"].nunique() > 2
    assert best == f"tracker={rows['tracker'][0]} tracker.min_score={rows['tracker.min_score'][0]}\n"
    assert done.out.endswith(best)

    assert cli("track", shop, "-o", "alone", *shlex.split(best)).code == 0
    assert_same_tables(out / str(rows["job"][0]) / "shop", tmp_path / "alone" / "shop")
    alone = json.loads(cli("evaluate", "alone/shop", "--truth", shop / "truth.csv", "--json").out)
    assert rows["mota"][0] == pytest.approx(alone["tracks"]["mota"], abs=1e-12)


def test_other_values_get_other_folders_and_a_failed_job_stops_no_other(cli, shop, tmp_path):
    out, sweep = tmp_path / "out", ("track", shop, "-o", tmp_path / "out", "-m", "batch.workers=1")
    assert cli(*sweep, "tracker.lag_s=2,2").code == 0
    first = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    done = cli(*sweep, "tracker.lag_s=1,2", "detector.model=absent.json,default")
    assert done.code == 1 and "2 of 4 jobs failed" in done.err
    assert "error: job 1 (tracker.lag_s=1 detector.model=absent.json): " in done.err
    assert "job 0 (tracker.lag_s=2 detector.model=default): skipped" in done.out
    assert ranking(out, "ranking-2.csv")["status"].tolist() == ["done", "done", "failed", "failed"]
    assert json.loads((out / "2" / "shop" / "run.json").read_text())["config"]["tracker"]["lag_s"] == 1
    assert first == {path: path.read_bytes() for path in first}


def test_several_recordings_are_averaged_and_none_is_needed_to_have_truth(cli, shop, tmp_path):
    other, bare = looped(shop, tmp_path / "other"), looped(shop, tmp_path / "bare")
    for recording in (other, bare):
        (recording / "truth.csv").unlink()
    pd.read_csv(shop / "truth.csv").query("frame < 12").to_csv(other / "truth.csv", index=False)
    done = cli("track", shop, other, bare, "-o", tmp_path / "out", "-m")
    assert done.code == 0 and f"none for {bare}" in done.out
    scores = [
        json.loads(cli("evaluate", tmp_path / "out/0" / path.name, "--truth", path / "truth.csv", "--json").out)
        for path in (shop, other)
    ]
    one, two = (score["tracks"]["hota"] for score in scores)
    assert one != two and ranking(tmp_path / "out")["hota"][0] == pytest.approx((one + two) / 2)
    refused = cli("track", bare, "-o", tmp_path / "none", "-m", *OPTUNA)
    assert refused.code == 1 and "give --truth" in refused.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tracker.max_gap=1,2"], "did you mean tracker.max_gap_s?"),
        (["tracker.max_gap_s=1,-2,3"], "tracker.max_gap_s: "),
        (["tracker=default,papr"], "there is no tracker=papr"),
        (["tracker.lag_s=interval(1,2)"], "hydra/sweeper=optuna"),
        (["tracker.lag_s=interval(-1,2)", "hydra/sweeper=optuna"], "tracker.lag_s: "),
        (["tracker.lag_s=range(2,1)"], "holds no value"),
        (["sweep.metric=mota,hota"], "give it one value"),
        (["--truth", "absent.csv"], "absent.csv: no such file"),
    ],
)
def test_mistakes_fail_before_any_work(cli, shop, tmp_path, words, message):
    done = cli("track", shop, "-o", tmp_path / "out", "-m", *words)
    assert done.code == 1 and message in done.err
    assert not (tmp_path / "out").exists()


def test_a_missing_plugin_is_told(start_track, shop, in_workers):
    in_workers("import sys; sys.modules['hydra_plugins'] = None")
    _, errors = start_track(shop, "-o", "out", "-m", *OPTUNA).communicate(timeout=PATIENCE_S)
    remedy = "install the extra 'sweep' (scripts/setup sweep)"
    assert errors == f"error: hydra/sweeper=optuna needs a plugin that is not installed; {remedy}\n"


def test_optuna_seeks_the_best_and_asks_for_the_same_jobs_again(cli, shop, tmp_path):
    out = tmp_path / "out"
    sweep = ("track", shop, "-o", out, "-m", *OPTUNA, "hydra.sweeper.sampler.n_startup_trials=4")
    assert cli(*sweep, "hydra.sweeper.n_trials=2").code == 0
    done = cli(*sweep, "hydra.sweeper.n_trials=10")
    assert (done.code, done.err, done.out.count("skipped")) == (0, "", 2)
    scores = ranking(out, "ranking-2.csv").sort_values("job")["hota"]
    assert scores[4:].median() > scores[:4].median()


def test_an_optuna_sweep_whose_jobs_all_fail_ends_cleanly(cli, shop, tmp_path):
    done = cli("track", shop, "-o", tmp_path, "-m", *OPTUNA, "hydra.sweeper.n_trials=3", "detector.model=absent.json")
    assert done.code == 1 and done.err.endswith("3 of 3 jobs failed\n")
    assert not (tmp_path / "best.txt").exists()


def test_a_killed_joblib_sweep_leaves_no_job_running_and_resumes(start_track, long_shop, unbroken, tmp_path):
    out = tmp_path / "out"
    sweep = (long_shop, "-o", out, "-m", "tracker.lag_s=3,2", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    command = start_track(*sweep)
    wait_for(lambda: len(list(out.glob("*/long/run.json"))) == 2 and any(out.glob("*/*/*/checkpoint.json")), command)
    processes = psutil.Process(command.pid).children()
    command.kill()
    wait_for(lambda: all(map(has_ended, processes)))
    assert any(out.rglob("*.npz")) and not any(path.is_file() for path in out.glob("*/long/tracks.parquet"))
    command = start_track(*sweep)
    printed, errors = command.communicate(timeout=PATIENCE_S)
    assert (command.returncode, errors) == (0, "") and "resumed" in printed
    assert len(ranking(out)) == 2 and not any(out.rglob("*.npz"))
    assert_same_tables(out / "0" / "long", unbroken)


@pytest.mark.parametrize("launcher", ["rgbdgpu", "basic", "joblib"])
def test_experiments_of_a_config_dir_are_swept_and_the_best_runs_again(cli, shop, tmp_path, launcher):
    (experiments := tmp_path / "my conf" / "experiment").mkdir(parents=True)
    for name, score in (("own_blind", 9), ("own_keen", 0)):
        (experiments / f"{name}.yaml").write_text(f"# @package _global_\ntracker: {{min_score: {score}}}")
    words = ("-m", "-cd", experiments.parent, "+experiment=glob(own_*)", f"hydra/launcher={launcher}", "backend=cpu")
    assert cli("track", shop, "-o", tmp_path / "out", *words, "batch.workers=1").code == 0
    assert ranking(tmp_path / "out")["experiment"].tolist() == ["own_keen", "own_blind"]
    assert cli("track", shop, "-o", tmp_path, *shlex.split((tmp_path / "out/best.txt").read_text())).code == 0
    assert_same_tables(tmp_path / "out/1/shop", tmp_path / "shop")


def test_a_study_in_sqlite_grows_by_new_trials_of_an_experiment_s_space(cli, shop, tmp_path):
    import optuna

    url = f"sqlite:///{tmp_path}/out/study.db"
    sweep = ("track", shop, "-o", tmp_path / "out", "-m", "+experiment=tune_tracker", "hydra.sweeper.n_trials=2")
    for _ in range(2):
        assert cli(*sweep, f"hydra.sweeper.storage={url}", "hydra.sweeper.study_name=s", "batch.workers=1").code == 0
    trials = optuna.load_study("s", url).trials
    assert len({trial.params["tracker.coast_s"] for trial in trials}) == 4
    assert sorted(trial.value for trial in trials[:2]) == pytest.approx(sorted(ranking(tmp_path / "out")["hota"]))
    refused = cli(*sweep, f"hydra.sweeper.storage=sqlite:///{tmp_path}/absent/study.db")
    assert refused.code == 1 and "hydra.sweeper.storage: " in refused.err
