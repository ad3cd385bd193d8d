"""A value that the user gives takes effect with every kind of camera."""

import pytest

from rgbdgpu import Pipeline, UserError, load_settings


def noises_m(*overrides):
    tracker = load_settings(*(f"tracker.{override}" for override in overrides)).tracker
    return tracker.for_depth().position_noise_m, tracker.for_silhouettes().position_noise_m


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ((), (0.05, 0.125)),
        (("position_noise_m=0.2",), (0.2, 0.2)),
        (("position_noise_m=0.05",), (0.05, 0.05)),
        (("silhouettes.position_noise_m=0.2",), (0.05, 0.2)),
        (("depth.position_noise_m=0.2",), (0.2, 0.125)),
    ],
)
def test_a_given_value_is_the_one_used(overrides, expected):
    assert noises_m(*overrides) == expected


@pytest.mark.parametrize(("overrides", "noise_m"), [((), 0.05), (("tracker.position_noise_m=0.2",), 0.2)])
def test_a_run_records_the_values_used(shop, overrides, noise_m):
    recorded = Pipeline(shop, load_settings(*overrides)).info().config["tracker"]
    assert (recorded["position_noise_m"], recorded["appearance_weight"]) == (noise_m, 25)


def test_null_turns_the_misfit_test_off_on_a_colour_rig():
    assert load_settings().tracker.for_silhouettes().misfit_gain_s == 2
    assert load_settings("tracker.misfit_gain_s=null").tracker.for_silhouettes().misfit_gain_s is None


def test_two_values_for_one_setting_are_refused():
    with pytest.raises(UserError, match=r"tracker.position_noise_m and tracker.silhouettes.position_noise_m are both"):
        noises_m("position_noise_m=0.2", "silhouettes.position_noise_m=0.3")


@pytest.mark.parametrize("value", ["7", "automatic", "true", "null"])
def test_only_a_fitting_number_or_auto_is_taken(value):
    with pytest.raises(UserError, match="position_noise_m"):
        noises_m(f"position_noise_m={value}")
