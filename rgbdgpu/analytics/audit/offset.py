"""How far the tally's clock is ahead of the camera's.

Among thousands of offsets, some always match a few crossings by chance. So each offset gets a likelihood ratio: are
the tallied crossings near counted ones, or only where the traffic of those minutes would put them anyway? For an
unrelated tally its expected value is 1, and so is that of its mean over all offsets, the Bayes factor. By Markov's
inequality, that reaches `LEAST_ODDS` for at most one such tally in `LEAST_ODDS`, however wide the search.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import correlate
from scipy.special import logsumexp

from rgbdgpu.analytics.observed import Observed

LEAST_ODDS = 20
_STEPS_A_TOLERANCE, _MOST_STEPS = 20, 500_000
_SPREADS_STEPS = (1.5, 4.0, 10.0)
"""Of a tally's errors of timing: read off a video, clicked with care, or clicked in haste."""
_RECALLS = (0.9, 0.5)
_TRAFFIC_S = 120.0
"""The rate of crossings is taken over this time before and after each."""


class Stream(NamedTuple):
    """The crossings of one line in one direction, as rising times."""

    tallied_s: np.ndarray
    counted_s: np.ndarray
    observed: Observed


class Search(NamedTuple):
    best_s: float
    log_odds: float
    """That the clocks differ, against the tally being unrelated."""
    log_odds_of_zero: float
    """That the clocks agree, against the same."""

    @property
    def is_found(self) -> bool:
        return self.log_odds - max(self.log_odds_of_zero, 0) >= math.log(LEAST_ODDS)

    @property
    def is_related(self) -> bool:
        return max(self.log_odds, self.log_odds_of_zero) >= math.log(LEAST_ODDS)


def search_offset(streams: Sequence[Stream], tolerance_s: float, max_offset_s: float) -> Search:
    """A long tally is judged by its first half day within the runs."""
    step_s = max(tolerance_s / _STEPS_A_TOLERANCE, max_offset_s / _MOST_STEPS)
    end_s = max(own.observed.end_s for own in streams)
    everyone_s = np.sort(np.concatenate([own.tallied_s for own in streams]))
    near_s = everyone_s[(everyone_s >= -max_offset_s) & (everyone_s <= end_s + max_offset_s)]
    if not len(near_s):
        return Search(0, 0, 0)
    first_s = near_s[0]
    last_s = near_s[near_s <= first_s + _MOST_STEPS * step_s][-1]
    overlapping_s = max(abs(first_s - end_s), abs(last_s)) + tolerance_s  # Further offsets leave nothing to compare.
    reach = math.ceil(min(max_offset_s, overlapping_s) / step_s)
    grid_s = first_s + step_s * np.arange(-reach, round((last_s - first_s) / step_s) + reach + 1)
    offsets_s = step_s * np.arange(reach, -reach - 1, -1)

    log_ratios = np.zeros((len(_SPREADS_STEPS) * len(_RECALLS), len(offsets_s)))
    for stream in streams:
        tallied_s = stream.tallied_s[(stream.tallied_s >= first_s) & (stream.tallied_s <= last_s)]
        # People who cross together are one coincidence, so they share one vote.
        votes = 1 / _within(stream.tallied_s, tallied_s, tolerance_s)
        pulses = np.bincount(np.rint((tallied_s - first_s) / step_s).astype(int), votes, len(grid_s) - 2 * reach)
        log_ratios += [correlate(own, pulses, "valid") for own in _log_ratios(stream, grid_s, step_s)]
    log_ratio = logsumexp(log_ratios, axis=0) - math.log(len(log_ratios))
    prior = 1 / (np.abs(offsets_s) + tolerance_s)  # As likely 1 to 10 s as 10 to 100 s.
    log_posterior = log_ratio + np.log(prior / prior.sum())
    return Search(float(offsets_s[log_posterior.argmax()]), float(logsumexp(log_posterior)), float(log_ratio[reach]))


def _log_ratios(stream: Stream, grid_s: np.ndarray, step_s: float) -> list[np.ndarray]:
    """Of one tallied crossing at each time, for each kind of tally. Time that was not observed says nothing."""
    counted_s, observed = stream.counted_s, stream.observed
    counted_s = counted_s[(counted_s >= grid_s[0]) & (counted_s <= grid_s[-1])]
    seen_s = observed.until(counted_s + _TRAFFIC_S) - observed.until(counted_s - _TRAFFIC_S)
    apart_s = seen_s / _within(stream.counted_s, counted_s, _TRAFFIC_S)
    pulses = np.bincount(np.rint((counted_s - grid_s[0]) / step_s).astype(int), apart_s / step_s, len(grid_s))
    densities = [gaussian_filter1d(pulses.astype(float), spread, mode="constant") for spread in _SPREADS_STEPS]
    seen = observed.until(grid_s + step_s) > observed.until(grid_s - step_s)
    return [seen * np.log(1 - recall + recall * density) for density, recall in product(densities, _RECALLS)]


def _within(times_s: np.ndarray, around_s: np.ndarray, reach_s: float) -> np.ndarray:
    return times_s.searchsorted(around_s + reach_s, "right") - times_s.searchsorted(around_s - reach_s)
