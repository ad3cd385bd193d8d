"""C++ source to shared libraries, by the system's compiler, kept in the user's cache folder."""

import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from rgbdgpu.compute.flags import FLAGS
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing

_REMEDY = "install g++ or clang++ (on Debian: apt install g++), or name one in the CXX environment variable"


class Compiler:
    def __init__(self, *flags: str) -> None:
        self._command = [*_find_compiler(), *FLAGS, *flags]
        # The predefined macros name the compiler's version and each feature of the processor that it compiles for.
        self._target = sorted(self._run("", "-E", "-dM").splitlines())

    def build(self, source: str, library: Path) -> None:
        with replacing(library) as draft:
            draft.touch()
            self._run(source, "-shared", "-o", str(draft))

    def cached(self, name: str, source: str) -> Path:
        """The library of this source, which is built only the first time."""
        key = hashlib.sha256(repr((source, self._command, self._target)).encode()).hexdigest()[:20]
        library = user_cache_path("rgbdgpu") / f"{name}-{key}.so"
        if not library.exists():
            try:
                self.build(source, library)
            except OSError as error:
                raise UserError(
                    f"{library.parent}: cannot store compiled kernels ({error.strerror}); "
                    "set XDG_CACHE_HOME to a folder that you can write to"
                ) from None
        return library

    def _run(self, source: str, *options: str) -> str:
        command = [*self._command, *options, "-x", "c++", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        if done.returncode:
            raise UserError(f"the C++ compiler {command[0]} failed; {_REMEDY}\n{done.stderr[:2000]}".strip())
        return done.stdout


def _find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]
    for command in candidates:
        if shutil.which(command[0]):
            return command
    tried = ", ".join(command[0] for command in candidates)
    raise UserError(f"the CPU backend needs a C++ compiler and found none (tried {tried}); {_REMEDY}")
