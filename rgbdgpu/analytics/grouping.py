"""Which runs add up to one place."""

from bisect import bisect_left, insort
from collections import Counter

from rgbdgpu.analytics.cameras import known_as_one, serial
from rgbdgpu.analytics.chains import DRIFT, CountedRun
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH
from rgbdgpu.results.run import RunInfo

_CLOCK_ERROR_S = 5.0


def by_place(runs: list[CountedRun]) -> list[list[CountedRun]]:
    """The runs that add up: of one camera at one site, at different times. Each group is in order of time."""
    places: list[list[CountedRun]] = []
    for run in runs:
        fitting = [place for place in places if _alike(run, place[0]) and not _overlaps(run, place)]
        if fitting:
            insort(max(fitting, key=lambda place: _kinship(run.info, place[-1].info)), run, key=_start_s)
        else:
            places.append([run])
    return places


def place_keys(places: list[list[CountedRun]]) -> list[str]:
    """Each place's own name, which stays the same from report to report where anything but its runs can give one."""
    wanted = [_lasting_name(place) or place[0].name for place in places]
    uses = Counter(wanted)
    return [
        name if uses[name] == 1 else f"{name} ({place[0].name})" for name, place in zip(wanted, places, strict=True)
    ]


def _lasting_name(place: list[CountedRun]) -> str | None:
    last = place[-1]
    if name := last.site.name or serial(last.info):
        return name
    if not (file := last.applied.source.is_one_cameras and last.applied.source.file):
        return None
    name = file.absolute().parent.name if file.stem.lower() == "site" else file.stem.removesuffix(".site")
    return name.encode(errors="replace").decode()


def _alike(one: CountedRun, other: CountedRun) -> bool:
    """Another area may be another camera's, unless the runs are known to share theirs."""
    if one.site.name != other.site.name or not (one.site.name or one.shares_camera(other)):
        return False
    keys = COUNTED_WITH if one.site.name or known_as_one(one.info, other.info) else (*COUNTED_WITH, *TRACKED_WITH)
    return (one.start_time is None) == (other.start_time is None) and not one.site.differs(other.site, keys)


def _overlaps(run: CountedRun, place: list[CountedRun]) -> bool:
    after = bisect_left(place, _start_s(run), key=_start_s)
    return any(_at_once(run, other) for other in place[max(after - 1, 0) : after + 1])


def _start_s(run: CountedRun) -> float:
    return run.start_time.timestamp() if run.start_time else 0


def _at_once(one: CountedRun, other: CountedRun) -> bool:
    """One camera cannot film two recordings at a time."""
    if one.start_time is None:
        return False
    starts_s, lengths_s = (_start_s(one), _start_s(other)), (one.info.duration_s, other.info.duration_s)
    overlap_s = min(starts_s[0] + lengths_s[0], starts_s[1] + lengths_s[1]) - max(starts_s)
    return overlap_s > min(_CLOCK_ERROR_S + DRIFT * max(lengths_s), min(lengths_s) / 2)


def _kinship(one: RunInfo, other: RunInfo) -> tuple[bool, bool, int]:
    """Tells cameras apart that look alike."""
    shared = sum(a == b for a, b in zip(one.input.split("/"), other.input.split("/"), strict=False))
    return one.input == other.input, one.site_file == other.site_file, shared
