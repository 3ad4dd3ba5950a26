"""Find the significant trials, and group them so that each event is counted once."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from triflare.core.tables import Table
from triflare.core.visibilities import Setup
from triflare.detect.grouping import HIT, pick_leading_hits
from triflare.detect.methods import METHODS
from triflare.detect.outliers import MIN_GROUPS_FOR_OUTLIERS, find_outliers, outlier_limit
from triflare.detect.scores import Scores
from triflare.detect.settings import DetectSettings
from triflare.detect.significances import Significances
from triflare.detect.trials import delay_steps

# Trials overlap in time, width and level, and each one's noise and floor are measured on data that
# include it. On simulated noise they pass a threshold as often as this share of independent ones.
_INDEPENDENT_SHARE = 0.6
_NARROWBAND_SHARE = 0.05  # of the false alarms allowed; the rest go to the whole band
_LOWEST_THRESHOLD = 1.0


@dataclass(frozen=True)
class Trigger:
    """The best of the trials that one event raises above the threshold."""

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
    """The product of the `detect` stage."""

    settings: DetectSettings
    table: Table  # a Trigger a row, most significant first
    n_trials: int
    threshold: float
    peak_significance: NDArray[np.float32]  # (step,)
    dispersion_searched: bool
    in_images: Table = Table.of([])  # an ImageTrigger a row


def find_triggers(
    setup: Setup, scores: Scores, max_false_alarms: float, share: float = 1.0
) -> Detections:
    """List the triggers that chance would match at most `max_false_alarms` times. `share` is that
    of the observation's false alarms which is left to the closure search."""
    max_false_alarms *= share
    view = Significances(setup, scores)
    best = np.full(len(scores.start), np.nan, np.float32)
    n_broad, broad = 0, []
    for dm_index in range(len(view.dms)):
        significance, ringing = view.broadband(dm_index)
        n_broad += _count_known(significance)
        lowest = _threshold(max_false_alarms, n_broad)  # further trials can only raise it
        level, trial = np.nonzero((significance >= lowest) & ~ringing)
        broad.append(_make_hits(view, significance[level, trial], trial, level, 0, dm_index))
        best = np.fmax(best, np.fmax.reduce(significance, axis=0))
    n_narrow, narrow = 0, [np.empty(0, HIT)]
    separates_narrowband = METHODS[scores.settings.method].separates_narrowband
    for index, groups in enumerate(view.levels):
        if separates_narrowband and len(groups) >= MIN_GROUPS_FOR_OUTLIERS:
            significance, ringing = view.narrowband(index)
            n_narrow += _count_known(significance)
            group, trial = np.nonzero((significance >= lowest) & ~ringing)
            narrow.append(_make_hits(view, significance[group, trial], trial, index, group, 0))
            best = np.fmax(best, np.fmax.reduce(significance, axis=0))

    threshold = _threshold(max_false_alarms * (1 - _NARROWBAND_SHARE), n_broad)
    narrow_threshold = max(threshold, _threshold(max_false_alarms * _NARROWBAND_SHARE, n_narrow))

    def describe(hit: np.void, bands: NDArray[np.bool_], narrowband: bool) -> Trigger:
        significance = float(hit["significance"])
        chance = _false_alarms(significance, n_broad)
        chance += _false_alarms(max(significance, narrow_threshold), n_narrow)
        dm = float(view.dms[hit["dm_index"]])
        place = int(hit["start"]), int(hit["width"]), dm, int(hit["level"])
        n_live_bands = _count_known(_scores_at(view, hit, 0))
        return Trigger(*place, bands, narrowband, n_live_bands, significance, chance / share)

    @lru_cache(4 * len(view.levels))
    def left_out(level: int, dm_index: int) -> NDArray[np.bool_]:
        return view.left_out(view.group_scores(level, dm_index))

    def clean_bands(hit: np.void) -> NDArray[np.bool_]:
        """(band,) those that count at the hit's level and at all below it."""
        clean = np.ones(len(setup.freq_hz), bool)
        for level in range(hit["level"] + 1):
            clean &= ~_to_bands(view, left_out(level, hit["dm_index"])[:, hit["trial"]], level)
        return clean

    leaders = pick_leading_hits(np.concatenate(broad), threshold)
    leaders = leaders[np.argsort(leaders["dm_index"], kind="stable")]  # for left_out's cache
    triggers = [describe(hit, bands, False) for hit in leaders if (bands := clean_bands(hit)).any()]
    leaders = pick_leading_hits(np.concatenate(narrow), narrow_threshold)
    bursts = [describe(hit, _outlying_bands(view, hit), True) for hit in leaders]
    triggers += _drop_fragments(setup, bursts, triggers)
    peak = np.full(len(setup.mjd), np.nan, np.float32)
    np.fmax.at(peak, np.minimum(scores.start + scores.width // 2, len(peak) - 1), best)
    triggers.sort(key=lambda trigger: -trigger.significance)
    searched = n_broad + n_narrow, threshold, peak, len(view.dms) > 1
    return Detections(scores.settings, Table.of(triggers), *searched)


def _false_alarms(significance: float, n_trials: int) -> float:
    """0.6 N Q(z), for N trials and the upper tail Q of the standard normal distribution."""
    return _INDEPENDENT_SHARE * n_trials * math.erfc(significance / math.sqrt(2)) / 2


def _threshold(false_alarms: float, n_trials: int) -> float:
    tail = false_alarms / (_INDEPENDENT_SHARE * max(n_trials, 1))
    return max(-NormalDist().inv_cdf(min(tail, 0.5)), _LOWEST_THRESHOLD)


def _count_known(values: NDArray[np.float32]) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _make_hits(
    view: Significances,
    significance: NDArray[np.float32],
    trial: NDArray[np.intp],
    level: NDArray[np.intp] | int,
    group: NDArray[np.intp] | int,
    dm_index: int,
) -> NDArray[np.void]:
    """Hits over the whole band all take group 0, so that they meet in frequency."""
    setup, scores = view.setup, view.scores
    hits = np.empty(len(trial), HIT)
    hits["significance"], hits["trial"], hits["start"] = significance, trial, scores.start[trial]
    hits["width"], hits["flank"] = scores.width[trial], scores.flank_steps[trial]
    hits["scan"], hits["level"], hits["dm_index"] = setup.scan[hits["start"]], level, dm_index
    hits["sweep"] = delay_steps(setup, view.dms[dm_index], hits["start"])[0]
    hits["first_band"], hits["stop_band"] = group * 2**level, (group + 1) * 2**level
    return hits


def _scores_at(view: Significances, hit: np.void, level: int) -> NDArray[np.float32]:
    """(group, 1) at the hit's trial."""
    return view.group_scores(level, hit["dm_index"], slice(hit["trial"], hit["trial"] + 1))


def _to_bands(view: Significances, groups: NDArray[np.bool_], level: int) -> NDArray[np.bool_]:
    return np.repeat(groups, 2**level)[: len(view.setup.freq_hz)]


def _outlying_bands(view: Significances, hit: np.void) -> NDArray[np.bool_]:
    """(band,) the run of outlying bands that holds the hit."""
    outliers = find_outliers(_scores_at(view, hit, hit["level"]))[:, 0]
    outlying = _to_bands(view, outliers, hit["level"])
    run = np.cumsum(~outlying)
    return outlying & (run == run[hit["first_band"]])


def _drop_fragments(setup: Setup, bursts: list[Trigger], broad: list[Trigger]) -> list[Trigger]:
    """The narrow-band triggers that are no part of a broadband one."""
    broad = sorted(broad, key=lambda each: each.start)
    starts = [each.start for each in broad]
    longest = max(
        (each.width + delay_steps(setup, each.dm, each.start).max() for each in broad), default=0
    )

    def near(burst: Trigger) -> list[Trigger]:
        first = bisect_left(starts, burst.start - longest)
        return broad[first : bisect_right(starts, burst.start + burst.width)]

    return [b for b in bursts if not any(_is_part_of(setup, b, each) for each in near(b))]


def _is_part_of(setup: Setup, narrow: Trigger, broad: Trigger) -> bool:
    """Whether a narrow-band event lies on a broadband one's track, and is no brighter than that."""
    n_groups = len(setup.freq_hz) / 2**narrow.level
    if narrow.significance > outlier_limit(broad.significance / math.sqrt(n_groups)):
        return False
    delays = delay_steps(setup, broad.dm, broad.start)[narrow.bands] if broad.dm else [0]
    first, last = broad.start + min(delays), broad.start + broad.width + max(delays)
    return narrow.start <= last and first <= narrow.start + narrow.width
