"""Which runs add up to one place."""

from rgbdgpu.analytics.cameras import known_as_one, same_camera
from rgbdgpu.analytics.chains import DRIFT, CountedRun
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH
from rgbdgpu.results.run import RunInfo

_CLOCK_ERROR_S = 5.0


def by_place(runs: list[CountedRun]) -> list[list[CountedRun]]:
    """The runs that add up: of one camera at one site, at different times. Each group is in order of time."""
    places: list[list[CountedRun]] = []
    for run in runs:
        fitting = [place for place in places if _alike(run, place[0]) and not any(_at_once(run, r) for r in place)]
        if fitting:
            max(fitting, key=lambda place: _kinship(run.info, place[-1].info)).append(run)
        else:
            places.append([run])
    return [sorted(place, key=_start_s) for place in places]


def _alike(one: CountedRun, other: CountedRun) -> bool:
    """Another area may be another camera's, unless the runs are known to share theirs."""
    keys = COUNTED_WITH if known_as_one(one.info, other.info) else (*COUNTED_WITH, *TRACKED_WITH)
    clocks_alike = (one.start_time is None) == (other.start_time is None)
    return not one.site.differs(other.site, keys) and clocks_alike and same_camera(one.info, other.info)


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
