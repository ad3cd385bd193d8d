"""Build the kernels' GPU branch on `threads.hpp`, under a sanitizer, and launch them there."""

import os
import re
import shutil
import subprocess
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

BLOCKS, THREADS = 3, 64
SANITIZERS = {"races": "thread", "memory": "address,undefined,float-cast-overflow,float-divide-by-zero"}
_FLAGS = ("-std=c++17", "-O1", "-g1", "-pthread", "-ffp-contract=off", "-fno-sanitize-recover=all")
_OPTIONS = {"TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0", "ASAN_OPTIONS": "detect_leaks=0"}


class SanitizerError(Exception):
    pass


class ThreadedGpu:
    """With `cpu_branch`, it builds what the CPU backend builds instead, and has one thread."""

    def __init__(self, kernels, sanitizer, folder, cpu_branch=False):
        self._size = (1, 1) if cpu_branch else (BLOCKS, THREADS)
        source, self._program = folder / "kernels.cpp", folder / "kernels"
        source.write_text(_program(kernels, cpu_branch))
        flags = [*_FLAGS, f"-fsanitize={SANITIZERS[sanitizer]}", f"-I{Path(__file__).parent}"]
        subprocess.run(["g++", *flags, source, "-o", self._program], check=True)

    def launch(self, kernel, frames, arguments):
        """Each argument gets an allocation of exactly its size."""
        values = list(arguments.values())
        sizes = [value.nbytes for value in values]
        command = [self._program, kernel, *map(str, (frames, *self._size, *sizes))]
        output = run_sanitized(command, b"".join(value.tobytes() for value in values))
        for value, end in zip(values, np.cumsum(sizes), strict=True):
            if value.ndim:
                value[...] = np.ndarray(value.shape, value.dtype, output, end - value.nbytes)


def run_sanitized(command, given):
    """The program's output. There is a time limit, since a barrier that some threads skip never opens."""
    command = [*_fixed_addresses(), *command]
    done = subprocess.run(command, input=given, capture_output=True, env=os.environ | _OPTIONS, timeout=300)
    if done.returncode:
        raise SanitizerError(done.stderr.decode()[:4000])
    return done.stdout


@cache
def _fixed_addresses():
    """Older sanitizers cannot start under the wide address randomisation of newer Linux kernels."""
    fixed = ["setarch", os.uname().machine, "-R"]
    allowed = shutil.which("setarch") and not subprocess.run([*fixed, "true"], capture_output=True).returncode
    return fixed if allowed else []


def _program(kernels, cpu_branch):
    sites = count()

    def own_to_block(declaration):
        variables = re.findall(r"(\w+)(\[[^]]+\])?", declaration[2])
        return " ".join(f"auto& {name} = shared<{declaration[1]}{size}, {next(sites)}>();" for name, size in variables)

    parts = ["#define ONE_THREAD"] if cpu_branch else []
    parts.append('#include "threads.hpp"')
    for kernel in kernels:
        values = (f"{'' if p.pointer else '*'}({p.c_type}*)at[{i}]" for i, p in enumerate(kernel.parameters))
        parts += [
            f"namespace {kernel.name}_cu {{",
            kernel.source if cpu_branch else re.sub(r"__shared__ (\w+) ([^;\n]+);", own_to_block, kernel.source),
            "static void entry(void** at) {",
            "#undef blockIdx\ncurrent_frame = blockIdx.y;" if cpu_branch else "",
            f"{kernel.name}({', '.join(values)}); }}\n}}",
            *(f"#undef {name}" for name in re.findall(r"#define (\w+)", kernel.source) if name[0].isupper()),
            "#define KERNEL static void",
        ]
    choices = "".join(f'if (!strcmp(name, "{k.name}")) return {k.name}_cu::entry;\n' for k in kernels)
    return "\n".join([*parts, f"static Entry entry_named(const char* name) {{\n{choices}abort();\n}}\n"])
