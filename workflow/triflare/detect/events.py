"""Find the significant trials, and group them so that each event is counted once."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup
from triflare.detect.grouping import HIT, pick_leading_hits
from triflare.detect.outliers import MIN_NODES_FOR_OUTLIERS, find_outliers, outlier_limit
from triflare.detect.plan import delay_steps
from triflare.detect.scores import Scores
from triflare.detect.streams import Streams

# Trials overlap in time, width and level, and each one's noise and floor are measured on data that
# include it. On simulated noise they pass a threshold as often as this share of independent ones.
_INDEPENDENT_SHARE = 0.6
_NARROWBAND_SHARE = 0.05  # of the false alarms allowed; the rest go to the whole band
_LOWEST_THRESHOLD = 1.0


@dataclass(frozen=True)
class Event:
    """The best trial of a group."""

    start: int  # first step, at the top of the band
    width: int  # steps
    dm: float
    level: int  # of the pyramid
    bands: NDArray[np.bool_]  # (band,) those that it was found in
    narrowband: bool  # whether those stand out of the band, or are the band less its outliers
    n_live_bands: int  # that have data at that time
    significance: float
    false_alarms: float


@dataclass(frozen=True)
class Detections:
    events: list[Event]  # most significant first
    n_trials: int
    threshold: float
    peak_significance: NDArray[np.float32]  # (step,)
    dispersion_searched: bool


def find_events(setup: Setup, scores: Scores, max_false_alarms: float) -> Detections:
    """List the events that chance would match at most `max_false_alarms` times."""
    streams = Streams(setup, scores)
    best = np.full(len(scores.start), np.nan, np.float32)
    n_broad, broad = 0, []
    for dm_index in range(len(streams.dms)):
        significance, side_lobes = streams.broadband(dm_index)
        n_broad += _count_known(significance)
        lowest = _threshold(max_false_alarms, n_broad)  # further trials can only raise it
        level, trial = np.nonzero((significance >= lowest) & ~side_lobes)
        broad.append(_make_hits(streams, significance[level, trial], trial, level, 0, dm_index))
        best = np.fmax(best, np.fmax.reduce(significance, axis=0))
    n_narrow, narrow = 0, [np.empty(0, HIT)]
    for index, nodes in enumerate(streams.levels):
        if len(nodes) >= MIN_NODES_FOR_OUTLIERS and scores.settings.method == "matched":
            significance, side_lobes = streams.narrowband(index)
            n_narrow += _count_known(significance)
            node, trial = np.nonzero((significance >= lowest) & ~side_lobes)
            narrow.append(_make_hits(streams, significance[node, trial], trial, index, node, 0))
            best = np.fmax(best, np.fmax.reduce(significance, axis=0))

    threshold = _threshold(max_false_alarms * (1 - _NARROWBAND_SHARE), n_broad)
    narrow_threshold = max(threshold, _threshold(max_false_alarms * _NARROWBAND_SHARE, n_narrow))

    def describe(hit: np.void, bands: NDArray[np.bool_], narrowband: bool) -> Event:
        significance = float(hit["significance"])
        chance = _false_alarms(significance, n_broad)
        chance += _false_alarms(max(significance, narrow_threshold), n_narrow)
        dm = float(streams.dms[hit["dm_index"]])
        place = int(hit["start"]), int(hit["width"]), dm, int(hit["level"])
        n_live_bands = _count_known(_scores_at(streams, hit, 0))
        return Event(*place, bands, narrowband, n_live_bands, significance, chance)

    @lru_cache(4 * len(streams.levels))
    def left_out(level: int, dm_index: int) -> NDArray[np.bool_]:
        return streams.left_out(streams.node_scores(level, dm_index))

    def clean_bands(hit: np.void) -> NDArray[np.bool_]:
        """(band,) those that count at the hit's level and at all below it."""
        clean = np.ones(len(setup.freq_hz), bool)
        for level in range(hit["level"] + 1):
            clean &= ~_to_bands(streams, left_out(level, hit["dm_index"])[:, hit["trial"]], level)
        return clean

    leaders = pick_leading_hits(np.concatenate(broad), threshold)
    events = [describe(hit, bands, False) for hit in leaders if (bands := clean_bands(hit)).any()]
    leaders = pick_leading_hits(np.concatenate(narrow), narrow_threshold)
    bursts = [describe(hit, _lit_bands(streams, hit), True) for hit in leaders]
    events += [each for each in bursts if not any(_is_part_of(setup, each, e) for e in events)]
    peak = np.full(len(setup.mjd), np.nan, np.float32)
    np.fmax.at(peak, np.minimum(scores.start + scores.width // 2, len(peak) - 1), best)
    events.sort(key=lambda event: -event.significance)
    return Detections(events, n_broad + n_narrow, threshold, peak, len(streams.dms) > 1)


def _false_alarms(significance: float, n_trials: int) -> float:
    return _INDEPENDENT_SHARE * n_trials * math.erfc(significance / math.sqrt(2)) / 2


def _threshold(false_alarms: float, n_trials: int) -> float:
    tail = false_alarms / (_INDEPENDENT_SHARE * max(n_trials, 1))
    return max(-NormalDist().inv_cdf(min(tail, 0.5)), _LOWEST_THRESHOLD)


def _count_known(values: NDArray[np.float32]) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _make_hits(
    streams: Streams,
    significance: NDArray[np.float32],
    trial: NDArray[np.intp],
    level: NDArray[np.intp] | int,
    node: NDArray[np.intp] | int,
    dm_index: int,
) -> NDArray[np.void]:
    """Hits over the whole band all take node 0, so that they meet in frequency."""
    setup, scores = streams.setup, streams.scores
    hits = np.empty(len(trial), HIT)
    hits["significance"], hits["trial"], hits["start"] = significance, trial, scores.start[trial]
    hits["width"], hits["flank"] = scores.width[trial], scores.flank_steps[trial]
    hits["scan"], hits["level"], hits["dm_index"] = setup.scan[hits["start"]], level, dm_index
    hits["sweep"] = delay_steps(setup, streams.dms[dm_index], hits["start"])[0]
    hits["first_band"], hits["stop_band"] = node * 2**level, (node + 1) * 2**level
    return hits


def _scores_at(streams: Streams, hit: np.void, level: int) -> NDArray[np.float32]:
    """(node, 1) at the hit's trial."""
    return streams.node_scores(level, hit["dm_index"], slice(hit["trial"], hit["trial"] + 1))


def _to_bands(streams: Streams, nodes: NDArray[np.bool_], level: int) -> NDArray[np.bool_]:
    return np.repeat(nodes, 2**level)[: len(streams.setup.freq_hz)]


def _lit_bands(streams: Streams, hit: np.void) -> NDArray[np.bool_]:
    """(band,) the run of outlying bands that holds the hit."""
    outliers = find_outliers(_scores_at(streams, hit, hit["level"]))[:, 0]
    outlying = _to_bands(streams, outliers, hit["level"])
    run = np.cumsum(~outlying)
    return outlying & (run == run[hit["first_band"]])


def _is_part_of(setup: Setup, narrow: Event, broad: Event) -> bool:
    """Whether a narrow-band event lies on a broadband one's track, and is no brighter than that."""
    n_nodes = len(setup.freq_hz) / 2**narrow.level
    if narrow.significance > outlier_limit(broad.significance / math.sqrt(n_nodes)):
        return False
    delays = delay_steps(setup, broad.dm, broad.start)[narrow.bands] if broad.dm else [0]
    first, last = broad.start + min(delays), broad.start + broad.width + max(delays)
    return narrow.start <= last and first <= narrow.start + narrow.width
