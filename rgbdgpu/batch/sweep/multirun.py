"""Hydra's multirun and its plugins, set up for this project."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import SupportsFloat
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from rgbdgpu.batch.sweep.jobs import Request
from rgbdgpu.batch.sweep.space import Space
from rgbdgpu.config import explained, path_override, validated
from rgbdgpu.errors import UserError
from rgbdgpu.parallel import core_count
from rgbdgpu.resources import CONF_DIR

_EXTRA_PLUGINS = ("hydra/launcher/joblib", "hydra/sweeper/optuna")

Launch = Callable[[Request], SupportsFloat | None]


class Multirun:
    def __init__(self, overrides: Sequence[str], space: Space) -> None:
        self._overrides, self._config = overrides, _hydra_config(space.hydra)
        choices = self._config.runtime.choices
        self.launcher, self.sweeper = choices["hydra/launcher"], choices["hydra/sweeper"]
        if space.continuous and self.sweeper == "basic":
            raise UserError(f"{space.continuous[0]} is no grid; list the values, or add hydra/sweeper=optuna")

    @property
    def jobs_at_once(self) -> int:
        """Of a launcher such as joblib's."""
        count = self._config.launcher.get("n_jobs", 1)
        return min(count if count > 0 else core_count(), self._config.sweeper.get("n_jobs", sys.maxsize))

    def run(self, launch: Launch, folder: Path) -> None:
        """Hydra calls `launch` for each job, in the launcher's process, and keeps its own files in `folder`."""

        def task(config: DictConfig) -> SupportsFloat | None:
            job = HydraConfig.get()
            try:
                settings, error = validated(config), ""
            except (UserError, OmegaConfBaseException) as fault:
                settings, error = None, str(fault).partition("\n")[0]
            return launch(Request(job.job.num, tuple(job.overrides.task), settings, error))

        places = [path_override("hydra.sweep.dir", folder), "hydra.sweep.subdir=."]
        # Hydra reads only sys.argv, and without this variable it would exit instead of raising.
        argv = ["rgbdgpu", "--multirun", *self._defaults(), *self._overrides, *places]
        with explained(self._overrides), patch.object(sys, "argv", argv), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
            logging.disable(logging.WARNING)
            try:
                hydra.main(config_path=str(CONF_DIR), config_name="config", version_base="1.3")(task)()
            except BrokenExecutor:
                raise UserError("a process of the launcher died; run the command again to resume") from None
            except ValueError as error:
                if "No trials are completed" not in str(error):  # Optuna, when every job has failed.
                    raise
            finally:
                logging.disable(logging.NOTSET)

    def _defaults(self) -> list[str]:
        """With a seed, Optuna asks for the same jobs again, and so a sweep that was interrupted finds them done."""
        if self.sweeper != "optuna":
            return []
        seed = ["hydra.sweeper.sampler.seed=0"] if "seed" in self._config.sweeper.sampler else []
        return ["hydra.sweeper.direction=maximize", "hydra.sweeper.max_failure_rate=1.0", *seed]


def _hydra_config(overrides: Sequence[str]) -> DictConfig:
    with explained(overrides), hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        try:
            return hydra.compose("config", list(overrides), return_hydra_config=True).hydra
        except MissingConfigException as error:
            if error.missing_cfg_file not in _EXTRA_PLUGINS:
                raise
            plugin = "=".join(str(error.missing_cfg_file).rsplit("/", 1))
            raise UserError(
                f"{plugin} needs a plugin that is not installed; install the extra 'sweep' (scripts/setup sweep)"
            ) from None
