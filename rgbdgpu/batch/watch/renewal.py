"""Nobody is there to give --overwrite. So a run is replaced if, and only if, no footage that it holds would be lost."""

from rgbdgpu.core.contents import ImageDigest
from rgbdgpu.results.run import RunInfo
from rgbdgpu.sources import Recording, Source


def is_up_to_date(earlier: RunInfo, source: Source, wanted: dict[str, object]) -> bool:
    """A finished run of the same footage stays, though rgbdgpu or its settings have changed since."""
    same_footage = bool(earlier.contents and source.contents and earlier.contents.digests == source.contents.digests)
    made_otherwise = any(getattr(earlier, key) != wanted[key] for key in ("algorithm", "config"))
    return earlier.finished and (same_footage or not earlier.contents) and made_otherwise


def holds_all_of(source: Source, earlier: RunInfo) -> bool:
    """Whether it still has each image that the run knows its footage by: the first of each part, and the last."""
    if earlier.live or not (earlier.contents and source.contents):
        return False
    times_s = {digest: time_s for time_s, digest in source.contents.images}
    if not isinstance(source, Recording):
        return earlier.contents.digests[0] in times_s and len(source) >= earlier.frames
    shift_s = 0.0  # A part that came late may have moved those after it.
    for time_s, digest in sorted(earlier.contents.images):
        if digest in times_s:
            shift_s = times_s[digest] - time_s
        elif not (near := source.depth_near(time_s + shift_s)) or ImageDigest.of(near[1], 0).digest != digest:
            return False
    return True
