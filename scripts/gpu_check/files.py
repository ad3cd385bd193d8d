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
    count, frames, filmed = (1, 3, 2) if rig.small else (core_count(), _FRAMES, 120)
    shop = (f"sensor={sensor}", "seed=1", "fps=30", f"duration_s={filmed / 30}", "people=6")
    simulation = Simulation(load_settings(*(f"simulate.{value}" for value in shop)).simulate, rig.cuda)
    with TemporaryDirectory() as scratch:
        write_recording(simulation, clip := Path(scratch, f"clip{suffix}"))
        site = beside(clip, "true-site.yaml")
        long = (looped_mkv if suffix else looped)(clip, Path(scratch, f"long{suffix}"), frames)
        alone = [_alone(long, site, backend) for backend in (rig.cuda, rig.cpu)]
        copies = [[_linked(own, own.with_stem(f"{own.stem}-{k}")) for k in range(count)] for own in (clip, long)]
        times_s = [[_batch_s(some, site, backend) for some in copies] for backend in (rig.cuda, rig.cpu)]
        rows = {
            "frames a second of one recording, after start-up": alone,
            f"frames a second of a batch of {count}, after start-up": [
                count * (frames - filmed) / (long_s - short_s) for short_s, long_s in times_s
            ],
            f"seconds for that batch, with {frames} frames each": [long_s for _, long_s in times_s],
            f"seconds for that batch, with {filmed} frames each": [short_s for short_s, _ in times_s],
        }
        lines = (f"{gpu:9,.1f}{cpu:9,.1f} {name}" for name, (gpu, cpu) in rows.items())
        decoding = f"{_decoding(copies[1]):18,.1f} frames a second of decoding alone, by OpenCV on all cores"
        return "\n".join(["on the GPU, and on the CPU backend", *lines, decoding])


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


def _batch_s(recordings: list[Path], site: Path, backend: Backend) -> float:
    out, started_s = recordings[0].with_name(f"batch-{backend.name}"), perf_counter()
    with redirect_stdout(io.StringIO()) as output:
        if main(list(map(str, ["track", *recordings, "-o", out, "--site", site, f"backend={backend.name}"]))):
            raise Failed(output.getvalue())
    return perf_counter() - started_s


def _decoding(recordings: list[Path]) -> float:
    started_s = perf_counter()
    with ThreadPoolExecutor(len(recordings)) as pool:  # OpenCV decodes without the GIL.
        return sum(pool.map(partial(decode_only, frames=_FRAMES_DECODED), recordings)) / (perf_counter() - started_s)
