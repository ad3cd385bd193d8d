"""`hydra/launcher=rgbdgpu`: the task gets a sweeper's jobs all at once, and so can share work and workers among them.

Every Hydra app in the environment imports this module as it starts, so it imports nothing but Hydra.
"""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig


class BatchLauncher(Launcher):
    """For a task function that also has `run_batch(configs)`, which gives each job's return value."""

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self._loader, self._task, self._config = hydra_context.config_loader, task_function, config

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        configs = [self._loader.load_sweep_config(self._config, list(overrides)) for overrides in job_overrides]
        for number, config in enumerate(configs, initial_job_idx):
            config.hydra.job.id = config.hydra.job.num = number
        return [
            JobReturn(overrides, config, status=JobStatus.COMPLETED, _return_value=value)
            for overrides, config, value in zip(job_overrides, configs, self._task.run_batch(configs), strict=True)
        ]
