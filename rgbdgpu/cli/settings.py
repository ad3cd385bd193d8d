"""What every command that takes settings shares, and the two ways to print them."""

import sys
from argparse import Namespace

from ruamel.yaml import YAML

from rgbdgpu.config import Composer, config_dir_override, load_settings, path_override


def options_as_overrides(arguments: Namespace) -> list[str]:
    """The overrides that were typed, and those for which `--config-dir` and `--model` stand."""
    config_dir = [config_dir_override(arguments.config_dir)] if arguments.config_dir else []
    model = [path_override("detector.model", arguments.model)] if arguments.model else []
    return [*config_dir, *arguments.overrides, *model]


def settings(arguments: Namespace) -> None:
    YAML().dump(load_settings(*arguments.overrides).model_dump(mode="json"), sys.stdout)


def show_config(arguments: Namespace) -> None:
    """`--cfg`. Settings that are not valid are printed too, before they are refused."""
    overrides = arguments.overrides
    if arguments.multirun:
        from rgbdgpu.batch.sweep.space import Space

        overrides = Space(overrides).first
        print("# the first job of the sweep")
    print(Composer.of(overrides).as_yaml(overrides, arguments.cfg, arguments.resolve), end="", flush=True)
    load_settings(*overrides)
