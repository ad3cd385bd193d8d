"""Recordings, tables and processes for the tests of batches and sweeps."""

import os
import shutil
import time

import pandas as pd
import psutil

PATIENCE_S = 180
TABLES = ("tracks.parquet", "detections.parquet")


def looped(recording, folder, times=1):
    """A recording that plays another one `times` over."""
    shutil.copytree(recording, folder, copy_function=os.link)
    for kind in ("depth", "color"):
        files = sorted((folder / kind).iterdir())
        for index in range(len(files), len(files) * times):
            file = files[index % len(files)]
            os.link(file, file.with_stem(f"{index:0{len(file.stem)}}"))
    return folder


def wait_for(condition, running=None):
    """Fails at once if the process `running` ends first."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert running is None or running.poll() is None, running.communicate()
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)


def wait_for_checkpoint(run, running):
    wait_for((run / "unfinished" / "checkpoint.json").exists, running)


def writer_of(run, parent):
    """The process under `parent` that holds the run's lock, if there is one."""
    for process in psutil.Process(parent.pid).children(recursive=True):
        try:
            if str(run / "unfinished" / "lock") in [file.path for file in process.open_files()]:
                return process
        except psutil.Error:
            continue
    return None


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_same_tables(run, other):
    for name in TABLES:
        table = pd.read_parquet(run / name)
        assert len(table)
        pd.testing.assert_frame_equal(table, pd.read_parquet(other / name), check_exact=True)


def summary(out, name="summary.csv"):
    return pd.read_csv(out / name, keep_default_na=False)
