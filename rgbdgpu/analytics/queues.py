"""Waits and service at tills, from people's stops in the queues' zones."""

import numpy as np
import pandas as pd

from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.geometry.site import Site

COLUMNS = {"queue": str, "track_id": int, "wait_s": float, "service_s": float, "abandoned": bool, "cut_off": bool}
COLUMNS |= {"enter_s": float, "leave_s": float}
_BREAK_S = 5.0
"""Stops that lie further apart belong to two visits."""
_RETURN_S = 60.0
"""Nobody has given up whose group is served within this time."""


def queue_visits(visits: pd.DataFrame, group: pd.Series, site: Site, settings: AnalyticsSettings) -> pd.DataFrame:
    """From customers' visits to zones, and each track's group. `docs/queues.md` has the rules."""
    waits, tills = (
        {getattr(queue, role): str(name) for name, queue in reversed(site.queues.items())}
        for role in ("wait", "service")
    )
    stops = visits[visits["zone"].isin([*waits, *tills]) & (visits["still_s"].round(6) >= settings.shortest_stop_s)]
    if stops.empty:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    stops = stops.sort_values(["track_id", "enter_s"])
    left_s = stops.groupby("track_id")["leave_s"].cummax().groupby(stops["track_id"]).shift()
    stops["visit"] = (~(stops["enter_s"] - left_s <= _BREAK_S)).cumsum()
    stops["cut_off"] |= stops["lost"]
    # Time outside the zone, as when the next customer leans in and draws back, comes before the service.
    service = stops[stops["zone"].isin(list(tills))].assign(start_s=lambda own: own["leave_s"] - own["dwell_s"])
    service = service.groupby("visit").agg({"zone": "first", "start_s": "first", "dwell_s": "sum"})
    rows = stops.groupby("visit").agg(
        {"track_id": "first", "zone": "last", "enter_s": "min", "leave_s": "max", "still_s": "sum", "cut_off": "any"}
    )
    service = service.reindex(rows.index)
    served, waited = service["zone"].notna(), ~stops.groupby("visit")["zone"].first().isin(list(tills))
    rows["queue"] = service["zone"].map(tills).where(served, rows["zone"].map(waits))
    rows["wait_s"] = (service["start_s"].fillna(rows["leave_s"]) - rows["enter_s"]).where(waited, 0)
    rows["service_s"], rows["abandoned"] = service["dwell_s"], ~served & ~rows["cut_off"]
    rows = rows[served | (rows["still_s"].round(6) >= settings.shortest_wait_s)]
    return _as_buying_units(rows.assign(group=rows["track_id"].map(group)))[list(COLUMNS)].astype(COLUMNS)


def queue_totals(visits: pd.DataFrame, queues: list[str]) -> pd.DataFrame:
    """The times are those of customers who were served, and whose whole visit was seen."""
    served = visits["service_s"].notna()
    counts = pd.DataFrame({"served": served, **visits[["abandoned", "cut_off"]]}).groupby(visits["queue"]).sum()
    whole = visits[served & ~visits["cut_off"]].groupby("queue")
    times = {"mean_wait_s": whole["wait_s"].mean(), "median_wait_s": whole["wait_s"].median()}
    times |= {"longest_wait_s": whole["wait_s"].max(), "mean_service_s": whole["service_s"].mean()}
    table = counts.reindex(queues, fill_value=0).astype("Int64").join(pd.DataFrame(times))
    return table.rename_axis("queue").reset_index()


def _as_buying_units(visits: pd.DataFrame) -> pd.DataFrame:
    """Of a group's visits at one time, only the longest service counts or, if nobody was served, the longest wait.

    Those who are served together have waited since the first of them came. Two who are served one after the other both
    count.
    """
    rows = visits.assign(start_s=visits["enter_s"] + visits["wait_s"], row=np.arange(len(visits)))
    rows = rows.sort_values(["service_s", "wait_s"], ascending=False).assign(rank=np.arange(len(rows)))
    pairs = rows.merge(rows, on="group", suffixes=("", "_other"))
    is_served = pairs["service_s"].notna()
    from_s = np.maximum(pairs["start_s"], pairs["start_s_other"]).where(
        is_served, np.maximum(pairs["enter_s"], pairs["enter_s_other"])
    )
    shared_s = np.minimum(pairs["leave_s"], pairs["leave_s_other"]) - from_s
    at_once = shared_s > (pairs["service_s"] / 2).fillna(0)
    together = pairs[at_once & is_served & pairs["service_s_other"].notna()]
    came_s = together.groupby("row")["enter_s_other"].min().reindex(np.arange(len(visits))).to_numpy()
    earlier_s = (visits["enter_s"] - came_s).clip(lower=0).fillna(0)
    visits = visits.assign(enter_s=visits["enter_s"] - earlier_s, wait_s=visits["wait_s"] + earlier_s)
    at_once |= ~is_served & pairs["service_s_other"].notna() & (shared_s > -_RETURN_S)
    return visits[~np.isin(np.arange(len(visits)), pairs["row"][at_once & (pairs["rank_other"] < pairs["rank"])])]
