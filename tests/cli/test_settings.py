"""Hydra's habits: config dirs, experiments and --cfg."""

import re

import hydra
import pytest
import yaml
from omegaconf import OmegaConf

from rgbdgpu import Run, UserError, load_settings
from rgbdgpu.core.resources import CONF_DIR

FILES = {
    "experiment/busy.yaml": "# @package _global_\ndefaults: [override /tracker: mine]\nthreads: 1\ntracker: {lag_s: 2}",
    "experiment/linked.yaml": "# @package _global_\ntracker:\n  lag_s: ${checkpoint_s}",
    "tracker/mine.yaml": "defaults: [default]\nmax_gap_s: 7",
    "config.yaml": "of: another app",
}


@pytest.fixture
def conf(tmp_path):
    folder = tmp_path / "my (é=1), 'conf' ${x}"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_the_command_line_goes_before_an_experiment_and_that_before_a_group(conf):
    assert load_settings("tracker=mine", config_dir=str(conf)).tracker.max_gap_s == 7
    chosen = load_settings("+experiment=busy", config_dir=conf)
    assert (chosen.threads, chosen.tracker.max_gap_s, chosen.tracker.lag_s) == (1, 7, 2)
    chosen = load_settings("tracker.lag_s=1", "+experiment=busy", "tracker=default", config_dir=conf)
    assert (chosen.threads, chosen.tracker.max_gap_s, chosen.tracker.lag_s) == (1, 30, 1)
    (conf / "tracker/mine.yaml").write_text("defaults: [default]\nmax_gap_s: 8")
    assert load_settings("tracker=mine", config_dir=conf).tracker.max_gap_s == 8
    assert load_settings().threads is None


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["tracker.gate_m=1", "+experiment=paper", "threads=2", "threads=3"],
        ["tracker=paper", "tracker={gamma:0.1}", "++source.fps=4", "checkpoint_s=${tracker.max_gap_s}"],
        ["+experiment=tune_tracker", "hydra.sweeper.n_trials=3"],
    ],
)
def test_the_config_is_what_hydra_itself_composes(cli, overrides):
    with hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        theirs = OmegaConf.to_yaml(hydra.compose("config", overrides))
    assert cli("settings", "--cfg", "job", *overrides) == (0, theirs, "")


def test_every_command_with_settings_shows_its_config_and_does_no_work(cli, conf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [name for name in re.findall(r"^    (\w+)", cli("--help").out, re.M) if "key=value" in cli(name, "-h").out]
    assert {"track", "live", "report", "train", "settings"} < set(names)
    for name in names:
        code, out, _ = cli(name, "--config-dir", conf, "+experiment=busy", "--cfg", "job")
        assert code == 0 and yaml.safe_load(out)["tracker"]["max_gap_s"] == 7
    whole = cli("track", "absent", "-o", "out", "--model", "m.json", "-c", "job", "-m", "tracker.lag_s=2,1")
    shown = yaml.safe_load(whole.out)
    assert (shown["detector"]["model"], shown["tracker"]["lag_s"]) == (str(tmp_path / "m.json"), 2)
    assert list(tmp_path.iterdir()) == [conf]
    assert "-o/--output" in cli("track", "absent").err


def test_cfg_shows_hydra_s_part_and_resolves_on_request_and_shows_what_it_refuses(cli, conf):
    linked = ("track", "-cd", conf, "+experiment=linked", "-c")
    assert yaml.safe_load(cli(*linked, "job").out)["tracker"]["lag_s"] == "${checkpoint_s}"
    assert yaml.safe_load(cli(*linked, "all", "--resolve").out)["tracker"]["lag_s"] == 5
    assert list(yaml.safe_load(cli(*linked, "hydra").out)) == ["hydra"]
    code, out, err = cli("track", "-c", "job", "threads=0")
    assert code == 1 and "threads: 0" in out and "threads: " in err


def test_a_run_is_tracked_with_an_experiment(cli, conf, shop, tmp_path):
    assert cli("track", shop, "-o", tmp_path, "-cd", conf, "+experiment=busy").code == 0
    assert Run(tmp_path / "shop").info.config["tracker"]["max_gap_s"] == 7


def test_a_feature_is_changed_without_a_plus_where_the_group_lists_none(cli, conf):
    (conf / "detector").mkdir()
    (conf / "detector/bare.yaml").write_text("features: {}")
    out = cli("track", "-cd", conf, "detector=bare", "detector.features.hohd.bins=9", "-c", "job").out
    assert yaml.safe_load(out)["detector"] == {"features": {"hohd": {"bins": 9}}}


@pytest.mark.parametrize(
    ("file", "text", "override", "message"),
    [
        ("experiment/x", "", "+experiment=bussy", "there is no experiment=bussy; choose busy or linked or paper"),
        ("experiment/x", "", "experiment=busy", "write +experiment=busy"),
        ("experiment/x", "threads: 1", "+experiment=x", "# @package _global_"),
        ("experiment/x", "# @package _global_\ntracker: {lags: 1}", "+experiment=x", "tracker.lags is not a known key"),
        ("experiment/x", "# @package _global_\nthreads: ${none}", "+experiment=x", "'none' not found"),
        ("experiment/x", "# @package _global_\ndefaults: [override /tracker: y]", "+experiment=x", "no tracker=y"),
        ("experiment/x", "a: [1", "+experiment=x", "experiment/x.yaml"),
        ("experiment/x", "defaults: 3", "+experiment=x", "defaults must be a list"),
        ("experiment/x", "defaults: [x]", "+experiment=x", "itself"),
        ("experiment/x", "[1, 2]", "+experiment=x", "# @package _global_"),
        ("experiment/x", "3", "+experiment=x", "settings: "),
        ("tracker/x", "lag_s: 1", "tracker=x", "defaults: [default]"),
        ("render/x", "crf: 1", "render=x", "defaults: [default]"),
        ("tracker/default", "lag_s: 1", "threads=1", "would be ignored"),
    ],
)
def test_a_mistake_in_a_config_dir_is_named(conf, file, text, override, message):
    (conf / file).parent.mkdir(exist_ok=True)
    (conf / f"{file}.yaml").write_text(text)
    with pytest.raises(UserError, match=re.escape(message)):
        load_settings(override, config_dir=conf)


def test_a_config_dir_that_is_absent_is_refused(cli, tmp_path):
    code, _, err = cli("settings", "--config-dir", tmp_path / "absent")
    assert code == 1 and "absent: no such folder" in err
