"""A sweep from end to end."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.pool import open_pool, say
from rgbdgpu.batch.sweep.jobs import Jobs
from rgbdgpu.batch.sweep.launch import Queue, run_here
from rgbdgpu.batch.sweep.multirun import Multirun
from rgbdgpu.batch.sweep.ranking import report
from rgbdgpu.batch.sweep.space import Space
from rgbdgpu.compute import open_backend
from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.parallel import core_count
from rgbdgpu.results.truth import read_truth


def run_sweep(inputs: Sequence[Input], overrides: Sequence[str], out: Path, site: Path | None, overwrite: bool) -> None:
    """All paths are absolute."""
    space = Space(overrides)
    multirun, settings = Multirun(overrides, space), space.check()
    inputs = [given.with_own_truth() for given in inputs]
    _check(inputs, settings, multirun)
    jobs = Jobs(inputs, out, site, overwrite, settings.sweep.metric)
    if multirun.launcher == "basic":
        with open_pool(settings) as pool, jobs.claimed():
            queue = Queue(jobs, pool)
            multirun.run(queue.add, jobs.work)
            queue.drain()
            results = jobs.results()
    else:
        say(f"backend: {open_backend(settings.backend).description}")
        # Of jobs that differ only in the tracker, one detects while the others wait.
        detecting = 1 if all(key.startswith("tracker") for key in space.swept) else multirun.jobs_at_once
        with jobs.claimed():
            multirun.run(partial(run_here, jobs, core_count() // detecting, os.getpid()), jobs.work)
            results = jobs.results()
    if not results:
        raise UserError("the sweep holds no job; check hydra.sweeper.n_trials")
    report(results, jobs.metric, out)
    if failures := sum(bool(result.error) for result in results):
        raise UserError(f"{failures} of {len(results)} jobs failed")


def _check(inputs: Sequence[Input], settings: Settings, multirun: Multirun) -> None:
    """What would make every job fail."""
    if settings.batch.scheduler and multirun.launcher != "basic":
        raise UserError(f"batch.scheduler and hydra/launcher={multirun.launcher} both place the jobs; give only one")
    if multirun.sweeper != "basic" and not any(given.truth for given in inputs):
        raise UserError(f"hydra/sweeper={multirun.sweeper} needs a score for each job; give --truth")
    for given in inputs:
        given.open(settings.source)
        if given.truth and not read_truth(given.truth)["scored"].any():
            raise UserError(f"{given.truth}: nobody in it is scored, so it cannot rank the jobs; give another --truth")
        say(f"truth: {given.truth or f'none for {given.path}, which is therefore not scored'}")
