"""From runs to tables."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rgbdgpu.analytics.cameras import by_place
from rgbdgpu.analytics.findings import Findings, examine
from rgbdgpu.analytics.named import runs_among
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.sites import parted, redrawn, refuse_to_misplace, site_warnings
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.results.run import Run


@dataclass(frozen=True)
class Analysis:
    places: list[Place]
    """One for each camera or rig. Their figures are never added up, since two may see the same people."""
    repeats: dict[str, str]
    """Each run that was left out, and the run of the same recording that was counted."""
    warnings: list[str]

    def table(self, name: str) -> pd.DataFrame:
        """Of all places."""
        return pd.concat([place.table(name) for place in self.places], ignore_index=True)


def analyze(
    runs: Run | str | Path | Iterable[Run | str | Path],
    settings: Settings | None = None,
    site: Site | str | Path | None = None,
) -> Analysis:
    """Counts, dwell and the rest, of runs or of folders of runs. `site` replaces their zones, lines and time zone."""
    listed = [runs] if isinstance(runs, Run | str | Path) else runs
    opened, others = runs_among(listed)
    if not opened:
        raise UserError("there is no run to analyse; give the folders OUT/NAME that 'track' or 'live' wrote")
    chosen, given = (settings or load_settings()).analytics, read_site(site) if isinstance(site, str | Path) else site
    if given:
        refuse_to_misplace(given, "the site" if given is site else site, opened)
    counted: list[Findings] = []
    repeats, warnings = {}, [f"{folder} is left out: it is not a run" for folder in others]
    warnings += site_warnings(opened, given)
    for run, name in zip(opened, _names(opened), strict=True):
        findings = examine(run, name, redrawn(run, given) if given else run.info.site, chosen)
        if earlier := next((other for other in counted if _same_recording(findings, other)), None):
            repeats[name] = earlier.name
            warnings.append(f"{run.path} is left out: it tracks the same recording as {earlier.name}")
        else:
            counted.append(findings)
    places = [Place(group, chosen) for group in by_place(counted)]
    return Analysis(places, repeats, [*warnings, *parted(places)])


def _names(runs: list[Run]) -> list[str]:
    """The folder's name; where two clash, with its parent's; where they still do, with a number."""
    paths = [run.path.resolve() for run in runs]
    uses, given, names = Counter(path.name for path in paths), Counter[str](), []
    for path in paths:
        name = path.name if uses[path.name] == 1 else f"{path.parent.name}/{path.name}"
        name = name.encode(errors="replace").decode()
        given[name] += 1
        names.append(name if given[name] == 1 else f"{name} ({given[name]})")
    return names


def _same_recording(one: Findings, other: Findings) -> bool:
    """Copies have the same tracks, and a sweep's jobs the same input. A new recording may take an old one's path."""
    a, b = one.info, other.info
    if (a.start_time, a.frames) != (b.start_time, b.frames):
        return False
    filmed_anew = a.fingerprint != b.fingerprint and (a.config, a.site) == (b.config, b.site)
    return (a.input == b.input and not filmed_anew) or (len(one.people) > 0 and one.people.equals(other.people))
