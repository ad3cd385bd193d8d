"""From runs to tables."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pandas as pd

from rgbdgpu.analytics import sites
from rgbdgpu.analytics.cameras import known_as_one
from rgbdgpu.analytics.chains import CountedRun, start_time, with_numbered_starts
from rgbdgpu.analytics.frames import in_shared_frames, refuse_moved_rigs
from rgbdgpu.analytics.grouping import by_place, place_keys
from rgbdgpu.analytics.named import runs_among
from rgbdgpu.analytics.place import TABLES, Place
from rgbdgpu.analytics.repeats import repeats
from rgbdgpu.analytics.sales import Clock, overlap, read_sales
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.store import STORE_TABLES, Store, by_store
from rgbdgpu.calibrate.motion import MonitorSettings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.site import COUNTED_WITH, Site, read_site
from rgbdgpu.results.run import Run

ALL_TABLES = (*TABLES, *STORE_TABLES)


@dataclass(frozen=True)
class Analysis:
    places: list[Place]
    """One for each camera or rig. Their figures are never added up, since two may see the same people."""
    repeats: dict[str, str]
    """Each run that was left out, and the counted run that holds its footage."""
    warnings: list[str]
    stores: list[Store]
    """The places again, by the `store` of their sites. One that names none is a store of its own."""

    def table(self, name: str) -> pd.DataFrame:
        """Of all places, or of all stores."""
        return pd.concat(self.pieces(name), ignore_index=True)

    def pieces(self, name: str) -> Iterator[pd.DataFrame]:
        if name not in ALL_TABLES:
            raise UserError(f"there is no table {name}; choose one of {', '.join(ALL_TABLES)}")
        return (own.table(name) for own in (self.stores if name in STORE_TABLES else self.places))


def analyze(
    runs: Run | str | Path | Iterable[Run | str | Path],
    settings: AnalyticsSettings,
    watch: MonitorSettings,
    site: Site | str | Path | None,
    sales: str | Path | Iterable[str | Path] = (),
) -> Analysis:
    listed = [runs] if isinstance(runs, Run | str | Path) else runs
    opened, others = runs_among(listed)
    if not opened:
        raise UserError("there is no run to analyse; give the folders OUT/NAME that 'track' or 'live' wrote")
    if site is not None and settings.site_as_tracked:
        raise UserError("give either a site or analytics.site_as_tracked=true, not both")
    given, file = (read_site(site), Path(site)) if isinstance(site, str | Path) else (site, None)
    names, holders = dict(zip(opened, _names(opened), strict=True)), repeats(opened, given)
    kept = [run for run in opened if run not in holders]
    refuse_moved_rigs(kept, given, not settings.site_as_tracked, watch)
    in_frames = in_shared_frames(kept, given, not settings.site_as_tracked, watch)
    framed = [own.run for own in in_frames]
    if given:
        applied = sites.as_given(framed, given, file)
    else:
        applied = sites.as_tracked(framed) if settings.site_as_tracked else sites.as_now(framed)
    counted = [
        CountedRun(names[run], in_frame, own, start_time(run.info, own.site), view)
        for run, (in_frame, view), own in zip(kept, in_frames, applied, strict=True)
    ]
    groups = by_place(with_numbered_starts(counted))
    places = [Place(group, settings, key) for group, key in zip(groups, place_keys(groups), strict=True)]
    warnings = [f"{folder} is left out: it is not a run" for folder in others]
    warnings += [f"{run.path} is left out: it tracks the same recording as {names[holders[run]]}" for run in holders]
    warnings += [
        f"{run.path} is not finished, so only its first {run.info.duration_s:.0f} s are counted"
        for run in kept
        if not (run.info.finished or run.info.live)
    ]
    doubted = {own.source: run.path for run, own in zip(kept, applied, strict=True) if own.source.is_doubtful}
    warnings += [
        f"the site of {path} is {source.said(with_path=True)}; if that corrects this run's pose, track it again"
        for source, path in doubted.items()
    ]
    stores = by_store(places)
    for till in {
        Path(own).resolve(): Path(own) for own in ([sales] if isinstance(sales, str | Path) else sales)
    }.values():
        warnings += _add_sales(till, stores)
    repeated = {names[run]: names[holders[run]] for run in holders}
    return Analysis(places, repeated, [*warnings, *_parted(places)], stores)


def _add_sales(file: Path, stores: list[Store]) -> list[str]:
    """Gives the warnings."""
    if not (stores := [store for store in stores if store.doors]):
        raise UserError(f"{file}: sales are held against visitors; list the line at each entrance in the site's doors")
    clocks = {}
    for store in stores:
        if store.periods.zone is None:
            raise UserError(
                f"{file}: its sales cannot be matched with {store.name}, which has no time of day;"
                " track it again with source.start_time"
            )
        if store.time_zone is None:
            raise UserError(
                f"{file}: its sales could be held against the visitors of other hours, since the site of {store.name}"
                " states no time_zone; add one, such as 'time_zone: Europe/Lisbon'"
            )
        clocks[store.key] = Clock(store.periods.zone, set(store.periods.times(store.periods.edges_s[:-1]).date))
    found, others = read_sales(file, clocks, any(store.places[0].site.store for store in stores))
    for store in stores:
        if (receipts := found.get(store.key)) is not None:
            first, last, days = receipts["time"].min().date(), receipts["time"].max().date(), clocks[store.key].days
            if first > max(days) or last < min(days):
                raise UserError(
                    f"{file}: its sales are of {first} to {last}, and the runs of {store.name} are of {min(days)} to"
                    f" {max(days)}; export the sales of those days"
                )
            if any(overlap(receipts, own) for own in store.receipts):
                raise UserError(f"{file}: an earlier file holds some of the same sales; give each sale once")
            store.receipts.append(receipts)
    return (
        [f"{file}: the sales of {', '.join(others):.200} are left out, as no door of theirs is here"] if others else []
    )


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


def _parted(places: list[Place]) -> Iterator[str]:
    """One camera's runs that would add up, if they were counted alike."""
    for one, other in combinations(places, 2):
        a, b = one.summaries[-1], other.summaries[0]
        is_one = a.site.name == b.site.name if a.site.name else known_as_one(a.info, b.info) and a.shares_camera(b)
        if is_one and one.site.differs(other.site, COUNTED_WITH):
            yield f"{one.key} and {other.key} are shown apart, as their zones, lines or time zones differ"
            return
