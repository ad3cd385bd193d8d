"""A sweep from end to end: Hydra's sweeper asks for jobs, and its launcher has them run."""

import logging
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

from hydra._internal.hydra import Hydra

from rgbdgpu.analytics.audit.tally import check_tally
from rgbdgpu.batch.inputs import Input, refuse_one_start_for_one_camera
from rgbdgpu.batch.pool import open_pool, say
from rgbdgpu.batch.settings import LESS_IS_BETTER, Metric
from rgbdgpu.batch.sweep.jobs import Jobs
from rgbdgpu.batch.sweep.ranking import report
from rgbdgpu.batch.sweep.space import Space
from rgbdgpu.compute import open_backend
from rgbdgpu.config import Settings, path_override
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import core_count
from rgbdgpu.geometry.site import read_site
from rgbdgpu.results.truth import read_truth

_OWN_LAUNCHER = "rgbdgpu"


def run_sweep(inputs: Sequence[Input], overrides: Sequence[str], out: Path, site: Path | None, overwrite: bool) -> None:
    """All paths are absolute."""
    space = Space(overrides)
    inputs, settings = [given.with_own_truth() for given in inputs], space.check()
    metric = settings.sweep.metric or ("count_error" if inputs[0].tally else "hota")
    _check(inputs, settings, site, space, metric)
    with open_pool(settings) if space.launcher == _OWN_LAUNCHER else nullcontext() as pool:
        if not pool:
            say(f"backend: {open_backend(settings.backend).description}")
        jobs = Jobs(inputs, out, site, overwrite, metric, pool, core_count() // _detecting(space))
        with jobs.claimed():
            _multirun(space, overrides, jobs)
            results = jobs.results()
    if not results:
        raise UserError("the sweep holds no job; check hydra.sweeper.n_trials")
    report(results, jobs.metric, out, space.composer.config_dirs)
    if failures := sum(bool(result.error) for result in results):
        raise UserError(f"{failures} of {len(results)} jobs failed")


def _check(inputs: Sequence[Input], settings: Settings, site: Path | None, space: Space, metric: Metric) -> None:
    """What would make every job fail."""
    if settings.batch.scheduler and space.launcher != _OWN_LAUNCHER:
        raise UserError(f"batch.scheduler and hydra/launcher={space.launcher} both place the jobs; give only one")
    has_truth, has_tally = any(given.truth for given in inputs), bool(inputs[0].tally)
    if metric == "count_error" and not has_tally:
        raise UserError("sweep.metric=count_error compares each job with a tally; give --tally")
    if metric != "count_error" and has_tally and not has_truth:
        raise UserError(f"sweep.metric={metric} needs --truth; with a tally alone, leave it out")
    if space.sweeper != "basic" and not (has_truth or has_tally):
        raise UserError(f"hydra/sweeper={space.sweeper} needs a score for each job; give --truth or --tally")
    refuse_one_start_for_one_camera(inputs, settings.source)
    for given in inputs:
        source = given.open(settings.source, site)
        if given.truth and not read_truth(given.truth)["scored"].any():
            raise UserError(f"{given.truth}: nobody in it is scored, so it cannot rank the jobs; give another --truth")
        if given.tally:
            site_file = site or source.site_file
            check_tally(given.tally, [*map(str, read_site(site_file).lines)] if site_file else [])
            say(f"tally: {given.tally}")
        if given.truth or not given.tally:
            say(f"truth: {given.truth or f'none for {given.path}, which is therefore not scored'}")


def _detecting(space: Space) -> int:
    """How many jobs detect at once under a launcher such as joblib's. If only the tracker differs, the others wait."""
    if all(key.startswith(("tracker", "analytics", "audit")) for key in space.swept):
        return 1
    count = space.hydra.launcher.get("n_jobs", 1)
    return max(min(count if count > 0 else core_count(), space.hydra.sweeper.get("n_jobs", sys.maxsize)), 1)


def _multirun(space: Space, overrides: Sequence[str], jobs: Jobs) -> None:
    places = [path_override("hydra.sweep.dir", jobs.work), "hydra.sweep.subdir=."]
    logging.disable(logging.WARNING)
    try:
        defaults = _prepare_optuna(space, jobs.metric) if space.sweeper == "optuna" else []
        Hydra("rgbdgpu", space.composer).multirun("config", jobs, [*defaults, *overrides, *places], False)
    except BrokenExecutor:
        raise UserError("a process of the launcher died; run the command again to resume") from None
    except ValueError as error:
        if "No trials are completed" not in str(error):  # Optuna, when every job has failed.
            raise
    finally:
        logging.disable(logging.NOTSET)


def _prepare_optuna(space: Space, metric: Metric) -> list[str]:
    """Tries its storage, and gives its defaults.

    With a seed it asks for the same jobs again, and so a sweep that was interrupted finds them done. A stored study
    remembers its trials, and a seed would only repeat them.
    """
    from optuna.storages import get_storage

    direction = "minimize" if metric in LESS_IS_BETTER else "maximize"
    sweeper, defaults = (
        space.hydra.sweeper,
        [f"hydra.sweeper.direction={direction}", "hydra.sweeper.max_failure_rate=1.0"],
    )
    if isinstance(sweeper.storage, str):
        if not version("sqlalchemy").startswith("1."):
            raise UserError("hydra.sweeper.storage: Optuna 2 cannot use SQLAlchemy 2; pip install 'sqlalchemy<2'")
        try:
            get_storage(sweeper.storage)
        except Exception as error:  # Each database's driver has errors of its own.
            cause = str(error).partition("\n")[0]
            raise UserError(f"hydra.sweeper.storage: {cause}; give a URL such as sqlite:///study.db") from None
    if sweeper.sampler.get("seed", 0) is None and not (sweeper.storage and sweeper.study_name):
        defaults.append("hydra.sweeper.sampler.seed=0")
    return defaults
