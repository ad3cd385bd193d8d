"""Which tracks of consecutive runs are one person.

A run keeps no appearance, so a track's end and a later run's start are compared by place, motion and height alone.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from rgbdgpu.analytics.census import static_radius_m
from rgbdgpu.analytics.chains import Chain, CountedRun
from rgbdgpu.analytics.observed import LONGEST_BREAK_S
from rgbdgpu.geometry.site import Site, inside
from rgbdgpu.geometry.visibility import VisibilityMap

_LONGEST_HIDDEN_S = 30.0
_LONGEST_STAY_S = 86_400
"""All of a person's rows are in memory at once, so a mannequin is not followed for weeks."""
_STRIDE_S = 0.5
"""A velocity is measured over this time. Who is this near the edge of the view, at their speed, is crossing it."""
_NOISE_M, _SWAY_M, _DIP_M = 0.15, 0.25, 1.0
_WALKING_M_S, _SPEED_M_S, _SPEED_CHANGE_M_S, _VELOCITY_MEMORY_S = 0.4, 1.0, 0.5, 1.5
_EMERGERS_PER_M2 = 0.002
_HEIGHT_NOISE_M, _HEIGHT_SPREAD_M, _POSTURE_CHANGE = 0.04, 0.5, 0.1


class _Ends(NamedTuple):
    """Of some tracks: all their starts, or all their ends."""

    track: np.ndarray
    """Its row in the chain's census."""
    time_s: np.ndarray
    xy_m: np.ndarray
    velocity_m_s: np.ndarray
    heights_m: np.ndarray
    """There, and over the whole track."""
    at_edge: np.ndarray
    """It comes into the view there, or leaves it."""

    def where(self, chosen: np.ndarray) -> "_Ends":
        return _Ends(*(column[chosen] for column in self))


def joined_census(chain: Chain) -> pd.DataFrame:
    """The runs' censuses on the chain's timeline, with each track's `run`, and the row of its `person`'s first track.

    A person is `static` if all their tracks are, and in one place.
    """
    tables = [
        run.census.reset_index().assign(
            run=number, first_s=run.census["first_s"].to_numpy() + at_s, last_s=run.census["last_s"].to_numpy() + at_s
        )
        for number, (run, at_s) in enumerate(zip(chain.runs, chain.offsets_s, strict=True))
    ]
    tracks = pd.concat(tables, ignore_index=True)
    person = _persons(chain, tracks["first_s"].to_numpy()) if len(chain.runs) > 1 else np.arange(len(tracks))
    place_m = tracks[["x_m", "y_m"]].to_numpy(float)
    radius_m = static_radius_m(chain.runs[0].info)
    stays = tracks["static"] & (np.linalg.norm(place_m - place_m[person], axis=1) <= radius_m)
    return tracks.assign(person=person, static=stays.groupby(person).transform("all").astype(bool))


def _persons(chain: Chain, first_s: np.ndarray) -> np.ndarray:
    """Run by run, the tracks that start early in it are paired with those that ended lately and have no successor."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    person, first_row, waiting = np.arange(len(first_s)), 0, None
    for run, at_s in zip(chain.runs, chain.offsets_s, strict=True):
        starts, ends = (
            own._replace(track=own.track + first_row, time_s=own.time_s + at_s) for own in _starts_and_ends(run)
        )
        if waiting:
            waiting = waiting.where(waiting.time_s >= at_s - _LONGEST_HIDDEN_S)
            waiting = waiting.where(first_s[person[waiting.track]] >= at_s - _LONGEST_STAY_S)
            ratios = _log_likelihood_ratios(waiting, starts, chain).clip(0)
            rows, columns = linear_sum_assignment(ratios, maximize=True)
            rows, columns = (side[ratios[rows, columns] > 0] for side in (rows, columns))
            person[starts.track[columns]] = person[waiting.track[rows]]
            left = waiting.where(~np.isin(np.arange(len(waiting.track)), rows))
            ends = _Ends(*map(np.concatenate, zip(left, ends, strict=True)))
        waiting, first_row = ends, first_row + len(run.census)
    return person


def _starts_and_ends(run: CountedRun) -> tuple[_Ends, _Ends]:
    """Those near the run's own start and end. Only a stride of each is kept in memory."""
    census, stride_s = run.census, max(_STRIDE_S, 1.01 / run.info.fps)
    first_s, last_s = census["first_s"].to_numpy(), census["last_s"].to_numpy()
    early, late = first_s <= _LONGEST_HIDDEN_S, last_s >= run.observed.end_s - _LONGEST_HIDDEN_S
    heads, tails = [], []
    for part in run.parts():
        track = census.index.get_indexer(pd.Index(part["track_id"]))
        rows = np.column_stack([track, *(part[name] for name in ("time_s", "x_m", "y_m", "height_m"))]).astype(float)
        heads.append(rows[early[track] & (rows[:, 1] <= first_s[track] + stride_s)])
        tails.append(rows[late[track] & (rows[:, 1] >= last_s[track] - stride_s)])
    return _ends(run, np.concatenate(heads), -1), _ends(run, np.concatenate(tails), 1)


def _ends(run: CountedRun, rows: np.ndarray, outward: int) -> _Ends:
    """`outward` is the way in time that leads off the tracks."""
    rows = rows[np.lexsort((-outward * rows[:, 1], rows[:, 0]))]
    track, firsts, counts = np.unique(rows[:, 0].astype(int), return_index=True, return_counts=True)
    end, inner = rows[firsts], rows[firsts + counts - 1]
    velocity_m_s = outward * (end[:, 2:4] - inner[:, 2:4]) / np.maximum(np.abs(end[:, 1:2] - inner[:, 1:2]), 1e-9)
    heights_m = np.c_[end[:, 4], run.census["height_m"].to_numpy()[track]]
    path_m = end[:, 2:4] + np.linspace(0, outward * _STRIDE_S, 4)[:, None, None] * velocity_m_s
    visibility, site = run.info.replace(site=run.site).visibility, run.site
    at_edge = [not _is_followed(visibility, site, path_m[:, k], heights_m[k, 1]) for k in range(len(track))]
    return _Ends(track, end[:, 1], end[:, 2:4], velocity_m_s, heights_m, np.array(at_edge, bool))


def _is_followed(visibility: VisibilityMap | None, site: Site, path_m: np.ndarray, height_m: float) -> bool:
    """A run that names no camera cannot say that somebody who vanished was still there."""
    in_view = visibility is not None and visibility.covered(path_m, height_m).all()
    return bool(
        in_view and site.covers(path_m).all() and not any(inside(door, path_m).any() for door in site.entrances)
    )


def _log_likelihood_ratios(ends: _Ends, starts: _Ends, chain: Chain) -> np.ndarray:
    """(ends, starts): how much likelier it is that the two are one person than that the later is somebody new."""
    gap_s, period_s = starts.time_s - ends.time_s[:, None], 1 / chain.runs[0].info.fps
    moved_m = starts.xy_m - ends.xy_m[:, None]
    velocity_m_s = (ends.velocity_m_s[:, None] + starts.velocity_m_s) / 2

    def place(off_m: np.ndarray, spread_m2: np.ndarray | float) -> np.ndarray:
        return -np.log(math.tau * _EMERGERS_PER_M2 * spread_m2) - (off_m**2).sum(axis=-1) / (2 * spread_m2)

    # They went on as they were going, they stayed put, or they set off in any direction.
    roaming_s2 = gap_s * np.minimum(gap_s, _VELOCITY_MEMORY_S)
    onward_m = velocity_m_s * np.minimum(gap_s, _VELOCITY_MEMORY_S)[..., None]
    accounts = [
        place(moved_m - onward_m, _NOISE_M**2 + _SPEED_CHANGE_M_S**2 * roaming_s2),
        place(moved_m, _SWAY_M**2),
        place(moved_m, _SWAY_M**2 + _SPEED_M_S**2 * roaming_s2),
    ]
    changes = (starts.heights_m - ends.heights_m[:, None]) / _HEIGHT_NOISE_M
    alike = np.exp(-0.5 * changes**2).mean(axis=-1) * _HEIGHT_SPREAD_M / (_HEIGHT_NOISE_M * math.sqrt(math.tau))
    ratios = np.logaddexp.reduce(accounts) - math.log(len(accounts))
    ratios += np.log((1 - _POSTURE_CHANGE) * np.nan_to_num(alike, nan=1) + _POSTURE_CHANGE)

    # Who walks out has left, and who walks in is new, unless they only stand at the edge or walk along it.
    lost_s = chain.observed.lost(*np.broadcast_arrays(ends.time_s[:, None], starts.time_s))
    speeds_m_s = [np.linalg.norm(own.velocity_m_s, axis=1) for own in (ends, starts)]
    stood = np.minimum(speeds_m_s[0][:, None], speeds_m_s[1]) < _WALKING_M_S
    alignment, is_near = ends.velocity_m_s @ starts.velocity_m_s.T, np.linalg.norm(moved_m, axis=-1) < _DIP_M
    went_on = (alignment > 0) & (gap_s - lost_s < _VELOCITY_MEMORY_S)
    dipped = (stood & is_near) | went_on | (gap_s < 1.5 * period_s)
    # One who vanishes and one who comes the other way from there may be at a door that the site does not mention.
    at_a_door = ~stood & is_near & (alignment < 0)
    possible = (
        (dipped | ~(ends.at_edge[:, None] | starts.at_edge | at_a_door)) & (gap_s > 0) & (gap_s <= _LONGEST_HIDDEN_S)
    )
    return np.where(possible & (lost_s <= LONGEST_BREAK_S + period_s), ratios, -np.inf)
