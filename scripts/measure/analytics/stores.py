"""A retailer's numbers against the script of simulated stores: from the film, and from people's true paths."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu import ArraySource, Pipeline, Run, analyze, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.parallel import core_count, ordered_map
from rgbdgpu.geometry.pose import raised
from rgbdgpu.simulate import Scene, Simulation
from rgbdgpu.simulate.cases import named_scene
from rgbdgpu.simulate.view import FieldOfView
from scripts.measure.analytics.made_up import write_run
from scripts.measure.page import Row

SEEDS = range(200, 203)
"""The rules were chosen on 0 to 5 and 100 to 103."""
DURATION_S, FPS = 400, 5
_SETTLED_S = 60
"""Who comes later than this before the end may not have paid by then, so queues are not scored for them."""
Scores = dict[str, list[float]]


def rows(work: Path, seeds: Iterable[int] = SEEDS) -> list[Row]:
    scenes = {seed: scene(seed) for seed in seeds}
    tracked = summed(scores(own, filmed(own, work / f"store-{seed}")) for seed, own in scenes.items())
    exact = summed(scores(own, true_paths(own, work / f"paths-{seed}")) for seed, own in scenes.items())
    exact |= {name: "" for name in exact if "child" in name}
    return [{"number": name, "filmed and tracked": tracked[name], "true paths": exact[name]} for name in tracked]


def scene(seed: int, duration_s: float = DURATION_S) -> Scene:
    chosen = ("scene=store", f"seed={seed}", f"duration_s={duration_s}", f"fps={FPS}")
    return named_scene(load_settings(*(f"simulate.{setting}" for setting in chosen)).simulate)


def filmed(store: Scene, folder: Path) -> Path:
    if not folder.exists():
        backend = open_backend("auto")
        simulation = Simulation(store, backend)
        shots = ordered_map(simulation.shot, range(len(simulation)), core_count())
        Pipeline(ArraySource(simulation.camera, (shot.frame for shot in shots)), None, store.site, backend).save(folder)
    return folder


def true_paths(store: Scene, folder: Path) -> Path:
    """A track for each stay in view, which follows the feet."""
    view, tracks, count = FieldOfView(store.setup.camera.depth, store.setup.pose), [], 0
    for actor in store.actors:
        time_s = np.arange(np.ceil(actor.first_s * FPS), min(actor.last_s, store.duration_s) * FPS) / FPS
        x_m, y_m = (np.interp(time_s, actor.times_s, metres) for metres in actor.path_m.T)
        seen = view.sees(raised(np.c_[x_m, y_m], actor.look.stature_m - 0.1))
        stay = count + np.cumsum(seen & ~np.append(False, seen[:-1]))
        columns = {"track_id": stay, "time_s": time_s, "x_m": x_m, "y_m": y_m, "height_m": actor.look.stature_m}
        tracks.append(pd.DataFrame(columns)[seen])
        count = stay.max(initial=count)
    return write_run(folder, pd.concat(tracks), store.duration_s, FPS, site=store.site)


def scores(store: Scene, run: Path) -> Scores:
    """Each is a list, to which other stores add."""
    people, crossings, queued = (
        pd.DataFrame(store.truth[f"true-{name}.csv"]) for name in ("people", "crossings", "queue")
    )
    crossings = crossings[(crossings["time"] < store.duration_s) & (crossings["person"] != 0)]
    analysis = analyze(run, load_settings("analytics.period_s=1"))
    (place,), rows = analysis.places, _with_persons(store, Run(run).tracks())
    found = place.people.assign(person=place.people["track_id"].map(rows.groupby("track_id")["person"].agg(_usual)))
    true = people.loc[found["person"]].set_index(found.index)

    inside = np.where(crossings["direction"] == "in", 1, -1) @ (
        crossings["time"].to_numpy()[:, None] <= np.arange(store.duration_s) + 0.5
    )
    counted, totals = analysis.table("visitors"), analysis.table("stores").iloc[0]
    entries = place.crossings.query("direction == 'in' and not staff")
    entries = entries.assign(person=_person_at(rows, entries, "time_s")).merge(found[["track_id", "group", "child"]])
    came = people.loc[crossings["person"][crossings["direction"] == "in"].unique()]
    parties, groups = (
        came.groupby("party")["person"].agg(frozenset),
        set(entries.groupby("group")["person"].agg(frozenset)),
    )
    came_s = crossings.sort_values("time").groupby("person")["time"].shift()
    visits_s = (crossings["time"] - came_s)[crossings["direction"] == "out"].dropna()
    is_child = entries.drop_duplicates("person").set_index("person")["child"].reindex(came["person"])
    return {
        "visitors": [totals["visitors"]],
        "true visitors": [(crossings["direction"] == "in").sum()],
        "units": [totals["groups"]],
        "true units": [len(parties)],
        "occupancy": list(np.abs(counted["mean_present"] - inside) <= np.maximum(1, 0.05 * inside)),
        "visit_s": [totals["mean_visit_s"] * len(visits_s)],
        "true visit_s": [visits_s.sum()],
        "staff": list(found["staff"][true["staff"]]),
        "customers": list(~found["staff"][~true["staff"]]),
        "groups": [party in groups for party in parties if len(party) > 1],
        "singles": [party in groups for party in parties if len(party) == 1],
        "children": list(is_child[came["child"]].eq(True)),
        "adults": list(is_child[~came["child"]].eq(False)),
    } | _queues(place.queue_visits, queued, rows, people["party"], store.duration_s - _SETTLED_S)


def _queues(found: pd.DataFrame, true: pd.DataFrame, rows: pd.DataFrame, party: pd.Series, until_s: float) -> Scores:
    """A party's true visit is paired with the one found for it that is nearest in time."""
    middle_s = (found["enter_s"] + found["leave_s"]) / 2
    found = found.assign(party=party[_person_at(rows, found.assign(time_s=middle_s), "time_s")].to_numpy())
    pairs = true.assign(party=party[true["person"]].to_numpy()).merge(
        found.reset_index(), "left", "party", suffixes=("_true", "")
    )
    pairs = pairs.iloc[(pairs["enter_s"] - pairs["enter_s_true"]).abs().fillna(np.inf).argsort()].drop_duplicates(
        "party"
    )
    extra = found[~found.index.isin(pairs["index"]) & (found["enter_s"] < until_s)]
    pairs = pairs[pairs["enter_s_true"] < until_s]
    served, left = pairs[~pairs["abandoned_true"]], pairs[pairs["abandoned_true"]]
    result = {"gave up": list(left["abandoned"].eq(True)), "visits": list(pairs["index"].notna())}
    result |= {"extra served": [extra["service_s"].notna().sum()], "extra gave up": [extra["abandoned"].sum()]}
    whole = found[(found["enter_s"] < until_s) & found["service_s"].notna() & ~found["cut_off"]]
    for name in ("wait_s", "service_s"):
        true_s = served[f"{name}_true"]
        result[f"close {name}"] = list((served[name] - true_s).abs() <= np.maximum(1, 0.05 * true_s) + 1e-6)
        result |= {name: list(whole[name]), f"true {name}": list(true_s)}
    return result


def summed(stores: Iterable[Scores]) -> dict[str, str]:
    every: Scores = defaultdict(list)
    for own in stores:
        for name, values in own.items():
            every[name] += values

    def total(name: str) -> str:
        found, true = sum(every[name]), sum(every[f"true {name}"])
        return f"{found:.0f} for {true:.0f} ({found / true - 1:+.1%})"

    def share(name: str) -> str:
        return f"{sum(every[name]):,} of {len(every[name]):,} ({np.mean(every[name] or [np.nan]):.1%})"

    def mean(name: str) -> str:
        return f"{np.mean(every[name]):.1f} s for {np.mean(every[f'true {name}']):.1f} s"

    return {
        "visitors": total("visitors"),
        "seconds with occupancy within 1 person": share("occupancy"),
        "mean length of a visit": f"{sum(every['visit_s']) / sum(every['true visit_s']) - 1:+.1%}",
        "the clerk's tracks marked as staff": share("staff"),
        "customers' tracks not marked as staff": share("customers"),
        "groups of two or three found exactly": share("groups"),
        "lone visitors left alone": share("singles"),
        "buying units": total("units"),
        "children marked as children": share("children"),
        "adults not marked as children": share("adults"),
        "queue visits found": share("visits"),
        "waits within 1 s or 5%": share("close wait_s"),
        "service times within 1 s or 5%": share("close service_s"),
        "mean wait": mean("wait_s"),
        "mean service time": mean("service_s"),
        "those who gave up, marked so": share("gave up"),
        "false queue visits: served, gave up": f"{sum(every['extra served'])}, {sum(every['extra gave up'])}",
    }


def _with_persons(store: Scene, rows: pd.DataFrame) -> pd.DataFrame:
    """With the actor who is nearest to each row."""
    places_m = [np.interp(rows["time_s"], actor.times_s, actor.path_m @ [1, 1j], 99, 99) for actor in store.actors]
    return rows.assign(person=np.abs(places_m - (rows["x_m"] + 1j * rows["y_m"]).to_numpy()).argmin(axis=0))


def _person_at(rows: pd.DataFrame, events: pd.DataFrame, column: str) -> list[int]:
    tracks = dict(list(rows.groupby("track_id")))
    return [
        tracks[track_id]["person"][(tracks[track_id]["time_s"] - time_s).abs().idxmin()]
        for track_id, time_s in zip(events["track_id"], events[column], strict=True)
    ]


def _usual(values: pd.Series) -> int:
    return int(values.mode()[0])
