"""From files to runs: a batch with a recording for each core, and one recording alone, on both backends."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from rgbdgpu import Pipeline, load_settings
from rgbdgpu.bench.peers import decode_only
from rgbdgpu.cli import main
from rgbdgpu.compute import Backend
from rgbdgpu.core.parallel import core_count
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.simulate.recording import beside
from scripts.gpu_check.rig import Failed, Rig
from scripts.measure.loop import looped, looped_mkv

_FRAMES, _FRAMES_DECODED = 6000, 300


def images(rig: Rig) -> str:
    return _from_files(rig, "", "structured_light")


def mkv(rig: Rig) -> str:
    return _from_files(rig, ".mkv", "azure_kinect")


def _from_files(rig: Rig, suffix: str, sensor: str) -> str:
    count, frames, filmed = (1, 2, 2) if rig.small else (core_count(), _FRAMES, 120)
    shop = (f"sensor={sensor}", "seed=1", "fps=30", f"duration_s={filmed / 30}", "people=6")
    simulation = Simulation(load_settings(*(f"simulate.{value}" for value in shop)).simulate, rig.cuda)
    with TemporaryDirectory() as scratch:
        write_recording(simulation, clip := Path(scratch, f"clip{suffix}"))
        site = beside(clip, "true-site.yaml")
        long = (looped_mkv if suffix else looped)(clip, Path(scratch, f"long{suffix}"), frames)
        links = [_linked(long, Path(scratch, f"camera-{number}{suffix}")) for number in range(count)]
        lines = ["frames a second on the GPU, and on the CPU backend"]
        for name, rate in (
            ("one recording, after start-up", partial(_alone, long, site)),
            (f"the command on {count} x {frames} frames, with start-up", partial(_batch, links, site, frames)),
        ):
            lines.append("".join(f"{rate(own):9,.0f}" for own in (rig.cuda, rig.cpu)) + f" {name}")
        return "\n".join([*lines, f"{_decoding(links):18,.0f} decoding alone, by OpenCV on all cores"])


def _linked(recording: Path, path: Path) -> Path:
    """A batch would take a plain symbolic link for the same recording, and track it once."""
    if recording.is_file():
        path.hardlink_to(recording)
    else:
        path.mkdir()
        for member in recording.iterdir():
            (path / member.name).symlink_to(member)
    return path


def _alone(recording: Path, site: Path, backend: Backend) -> float:
    """The first quarter is left out, since threads start and buffers are allocated in it."""
    marks = [(-1, perf_counter())]
    Pipeline(recording, site=site, backend=backend).save(
        recording.with_name(f"alone-{backend.name}"), progress=lambda frame: marks.append((frame, perf_counter()))
    )
    (first, first_s), (last, last_s) = marks[len(marks) // 4], marks[-1]
    return (last - first) / (last_s - first_s)


def _batch(recordings: list[Path], site: Path, frames: int, backend: Backend) -> float:
    out, started_s = recordings[0].with_name(f"batch-{backend.name}"), perf_counter()
    with redirect_stdout(io.StringIO()) as output:
        if main(list(map(str, ["track", *recordings, "-o", out, "--site", site, f"backend={backend.name}"]))):
            raise Failed(output.getvalue())
    return len(recordings) * frames / (perf_counter() - started_s)


def _decoding(recordings: list[Path]) -> float:
    started_s = perf_counter()
    with ThreadPoolExecutor(len(recordings)) as pool:  # OpenCV decodes without the GIL.
        return sum(pool.map(partial(decode_only, frames=_FRAMES_DECODED), recordings)) / (perf_counter() - started_s)
