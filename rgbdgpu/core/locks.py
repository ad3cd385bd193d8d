"""Keep a second process out of a folder. It stands apart from `files`, since filelock is slow to import."""

from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout

from rgbdgpu.core.errors import UserError


def lock_or_refuse(file: Path, refusal: str) -> AcquireReturnProxy:
    """Held from now until the end of a `with` on it. Another holder is not waited for."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(file).acquire(blocking=False)
    except Timeout:
        raise UserError(refusal) from None
