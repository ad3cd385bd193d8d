"""Check and time the CUDA backend on this machine's GPU."""

import argparse
import sys
import traceback
from collections.abc import Callable, Sequence
from time import perf_counter

from rgbdgpu.compute import open_backend
from rgbdgpu.core.errors import UserError
from scripts.gpu_check import chains, equality, files, sanitizer, speed, svm
from scripts.gpu_check.rig import Failed, Rig, Skipped

PARTS: dict[str, Callable[[Rig], str]] = {
    "simulator": equality.simulator,
    "detector": equality.detector,
    "overflow": equality.overflow,
    "features": equality.features,
    "multiview": chains.multiview,
    "throughput": speed.throughput,
    "latency": speed.latency,
    "files": files.images,
    "mkv": files.mkv,
    "kernels": speed.kernels,
    "memcheck": sanitizer.memcheck,
    "racecheck": sanitizer.racecheck,
    "synccheck": sanitizer.synccheck,
    # Last, because importing cuML replaces CuPy's allocator.
    "cuml-fit": svm.fit,
    "cuml-scores": svm.scores,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("gpu-check", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--small", action="store_true", help="small frames and few of them; the timings mean nothing")
    parser.add_argument("--no-pool", action="store_true", help="give each array its own allocation, for a sanitizer")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    try:
        rig = Rig(open_backend("cuda"), open_backend("cpu"), options.small)
    except UserError as error:
        print(f"gpu-check: {str(error).removesuffix(', or use backend=cpu')}", file=sys.stderr)
        return 2
    if options.no_pool:
        import cupy

        cupy.cuda.set_allocator(None)
    print(f"{rig.cuda.description} against {rig.cpu.description}")
    verdicts = [_run(name, rig) for name in PARTS if name in (options.parts or PARTS)]
    print(", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("passed", "failed", "skipped")))
    return int("failed" in verdicts)


def _run(name: str, rig: Rig) -> str:
    start_s = perf_counter()
    try:
        verdict, report = "passed", PARTS[name](rig)
    except Skipped as reason:
        verdict, report = "skipped", str(reason)
    except Failed as reason:
        verdict, report = "failed", str(reason)
    except Exception:
        verdict, report = "failed", traceback.format_exc()
    print(f"{verdict:8}{name} ({perf_counter() - start_s:.0f} s): {report}".replace("\n", "\n" + 10 * " "))
    return verdict


if __name__ == "__main__":
    sys.exit(main())
