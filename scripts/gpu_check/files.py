"""The whole `track` command on the GPU, a recording for each core, beside decoding the same files on all cores."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from rgbdgpu.bench.peers import decode_only
from rgbdgpu.cli import main
from rgbdgpu.core.parallel import core_count
from rgbdgpu.simulate import write_recording
from scripts.gpu_check.rig import Failed, Rig, film
from scripts.measure.loop import looped


def from_files(rig: Rig) -> str:
    count, frames, filmed, shrink = (1, 6, 3, 4) if rig.small else (core_count(), 4000, 40, 1)
    with TemporaryDirectory() as scratch:
        clip = Path(scratch, "clip")
        write_recording(film("structured light", rig.cpu, filmed, shrink), clip)
        recordings = [looped(clip, Path(scratch, f"shop-{number}"), frames) for number in range(count)]
        started_s = perf_counter()
        with ThreadPoolExecutor(count) as pool:  # OpenCV decodes without the GIL.
            total = sum(pool.map(decode_only, recordings))
        decoded_s = perf_counter()
        words = ["track", *recordings, "-o", Path(scratch, "out"), "--site", clip / "true-site.yaml", "backend=cuda"]
        with redirect_stdout(io.StringIO()) as output:
            if main(list(map(str, words))):
                raise Failed(output.getvalue())
        tracking, decoding = total / (perf_counter() - decoded_s), total / (decoded_s - started_s)
    return (
        f"{tracking:,.0f} frames a second from {count} x {frames} frames, with start-up: "
        f"{tracking / decoding:.0%} of the {decoding:,.0f} that decoding alone reaches"
    )
