import json
import socket
import subprocess
import sys

import pytest

from tests.batch.helpers import (
    PATIENCE_S,
    assert_same_tables,
    has_ended,
    looped,
    summary,
    wait_for,
    wait_for_checkpoint,
    writer_of,
)

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
ONLY_LOOPBACK = """
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            print("refused:", event, arguments[1], file=sys.stderr, flush=True)
            os._exit(99)
sys.addaudithook(guard)
"""


@pytest.fixture
def dask(start, tmp_path, in_workers, monkeypatch):
    """Start a part of a cluster. Any of them would end before it used an address outside this machine."""
    in_workers(ONLY_LOOPBACK)
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    return lambda *words: start("-m", "dask", *words, *LOOPBACK, stdout=subprocess.DEVNULL, stderr=None, cwd="/")


@pytest.fixture
def scheduler(dask, tmp_path):
    file = tmp_path / "scheduler.json"
    process = dask("scheduler", "--port", 0, "--scheduler-file", file)
    wait_for(lambda: file.exists() and file.read_text().endswith("}"), process)
    process.address = json.loads(file.read_text())["address"]
    return process


@pytest.fixture
def add_worker(dask, scheduler):
    options = ("--no-nanny", "--nthreads", 1, "--memory-limit", 0)
    return lambda: dask("worker", scheduler.address, *options)


def test_the_recording_of_a_killed_worker_resumes_on_the_other(
    scheduler, add_worker, start_track, long_shop, shop, unbroken, tmp_path
):
    workers, run = [add_worker(), add_worker()], tmp_path / "out" / "long"
    looped(shop, tmp_path / "relative")
    place = (f"batch.scheduler={scheduler.address}", f"batch.wait_s={PATIENCE_S}")
    command = start_track(long_shop, "relative", "absent", "-o", "out", *place)
    wait_for_checkpoint(run, command)
    (victim,) = [worker for worker in workers if writer_of(run, worker)]
    victim.kill()
    printed, errors = command.communicate(timeout=PATIENCE_S)
    assert command.returncode == 1 and "1 of 3 recordings failed" in errors and "Traceback" not in errors
    assert "long: resumed, backend cpu" in printed
    assert summary(run.parent)["status"].tolist() == ["resumed", "tracked", "failed"]
    assert_same_tables(run, unbroken)


def test_the_cluster_stops_work_when_the_command_is_killed(scheduler, add_worker, start_track, shop, tmp_path):
    worker = add_worker()
    place = (f"batch.scheduler={scheduler.address}", f"batch.wait_s={PATIENCE_S}")
    command = start_track(looped(shop, tmp_path / "endless", 200), "-o", "out", "-m", "tracker.lag_s=2,3", *place)
    wait_for(lambda: any(tmp_path.glob("out/*/endless/unfinished/checkpoint.json")), command)
    (run,) = tmp_path.glob("out/*/endless")
    writer = writer_of(run, worker)
    command.kill()
    wait_for(lambda: has_ended(writer))
    assert worker.poll() is None and not (run / "tracks.parquet").is_file()


def test_a_scheduler_that_dies_is_told(scheduler, add_worker, start_track, shop, tmp_path):
    add_worker()
    place = (f"batch.scheduler={scheduler.address}", f"batch.wait_s={PATIENCE_S}")
    command = start_track(looped(shop, tmp_path / "endless", 200), "-o", "out", *place)
    wait_for_checkpoint(tmp_path / "out" / "endless", command)
    scheduler.kill()
    _, errors = command.communicate(timeout=PATIENCE_S)
    assert command.returncode == 1 and "the scheduler is gone" in errors and "Traceback" not in errors


def test_a_cluster_without_workers_is_told(cli, scheduler, shop, tmp_path):
    done = cli("track", shop, "-o", tmp_path / "out", f"batch.scheduler={scheduler.address}", "batch.wait_s=0.1")
    assert done.code == 1 and f"dask worker {scheduler.address}" in done.err


def test_a_scheduler_that_does_not_answer_is_told(cli, shop, tmp_path, monkeypatch):
    monkeypatch.setattr("rgbdgpu.batch.cluster._CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = cli("track", shop, "-o", tmp_path / "out", f"batch.scheduler={address}")
    assert done.code == 1 and f"{address}: no Dask scheduler answers" in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("address", "message"), [("tcp://127.0.0.1:1", "extra 'dask'"), ("''", "tcp://HOST:PORT")])
def test_missing_dask_and_a_faulty_address_are_told(cli, shop, tmp_path, monkeypatch, address, message):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = cli("track", shop, "-o", tmp_path / "out", f"batch.scheduler={address}")
    assert done.code == 1 and message in done.err
