"""Combine the groups' scores into the significance of each trial, at each level and dispersion."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.visibilities import Setup
from triflare.detect.floor import measure_floors, remove_floors, standardise
from triflare.detect.methods import METHODS
from triflare.detect.outliers import find_contaminated, find_outliers
from triflare.detect.ringing import find_ringing
from triflare.detect.scores import Scores, add_scores
from triflare.detect.trials import COARSE_LEVEL_GROUPS, keeps_drift, list_dms, list_levels, tries_dm

_HIDDEN_FLOOR_WANDER = 0.15
_MAX_HIDDEN_WANDER = 0.7
_MAX_SPREAD = 1.5  # more than this is a source that varies all the time, not correlated noise
_ONE_SIGMA_QUANTILE = 0.8413
_QUANTILE_ERROR = 1.5  # of that quantile of n standard normal values, times sqrt(n)


class Significances:
    """A view of merged `Scores` in which every array has the scores' own trial axis."""

    def __init__(self, setup: Setup, scores: Scores) -> None:
        self.setup, self.scores = setup, scores
        self.levels = list_levels(len(setup.freq_hz), scores.settings)
        self.dms = list_dms(setup, scores.settings)
        changes = (np.diff(scores.width) != 0) | (np.diff(setup.scan[scores.start]) != 0)
        self._edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(scores.start)]])
        self._runs = self._edges, scores.filters[self._edges[:-1]]
        scan_steps = np.bincount(setup.scan)[setup.scan[scores.start]]
        self._keeps_drift = keeps_drift(scores.filters, scan_steps)
        self._rows = np.cumsum([0, *map(len, self.levels)])

    def broadband(self, dm_index: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """(level, trial) significance over the whole band, and which trials are ringing."""
        sums = self._sum_bands(dm_index)
        floor, scatter = measure_floors(sums, *self._runs)
        hidden_error = np.minimum(
            _HIDDEN_FLOOR_WANDER * self._hidden_floor(floor), _MAX_HIDDEN_WANDER
        )
        significance = standardise(
            sums, floor, np.hypot(scatter, hidden_error) * self._spreads[:, None]
        )
        return significance, np.broadcast_to(self._ringing(sums), sums.shape)

    def narrowband(self, level: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """(group, trial) significance of the groups that stand out of the band, 0 for the others;
        and which are ringing."""
        scores = self.group_scores(level, 0)
        outliers = find_outliers(scores)
        significance = np.where(np.isnan(scores), np.nan, np.float32(0))
        ringing = np.zeros(scores.shape, bool)
        for group in np.flatnonzero(outliers.any(axis=1)):
            above_floor = remove_floors(scores[group, None], *self._runs)[0]
            significance[group, outliers[group]] = above_floor[outliers[group]]
            ringing[group] = self._ringing(scores[group, None])
        return significance, ringing

    def left_out(self, group_scores: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Which of (group, trial) stay out of the sum over the band: the outliers and the trials
        that they contaminate, unless those cover most of the band, as a dispersed pulse's do."""
        if not METHODS[self.scores.settings.method].separates_narrowband:
            return np.zeros(group_scores.shape, bool)
        outliers = find_outliers(group_scores)
        brightness = np.where(outliers, np.abs(group_scores), 0)
        contaminated = find_contaminated(brightness, self.scores.start, *self._runs)
        return np.where(contaminated.mean(axis=0) > 0.5, outliers, contaminated)

    def group_scores(
        self, level: int, dm_index: int, trials: slice = slice(None)
    ) -> NDArray[np.float32]:
        """(group, trial). Fine levels are dedispersed by shifting their scores, coarse ones by
        shifting the visibilities, which `detect` has done."""
        rows = slice(self._rows[level], self._rows[level + 1])
        if dm_index == 0:
            return self.scores.undispersed[rows, trials]
        if len(self.levels[level]) <= COARSE_LEVEL_GROUPS:
            rows = slice(rows.start - self._rows[-1], rows.stop - self._rows[-1] or None)
            return self.scores.dedispersed[dm_index - 1, rows, trials]
        index = np.arange(*trials.indices(len(self.scores.start)))
        bin_steps, start = self.scores.bin_steps[index], self.scores.start[index]
        delay_s = dispersion_delay_s(self.setup, self.dms[dm_index])
        group_delay_s = np.array([delay_s[group.bands].mean() for group in self.levels[level]])
        hop_s = bin_steps * self.setup.step_s[start]
        later = index + np.rint(group_delay_s[:, None] / hop_s).astype(int)
        inside = later < self._edges[np.searchsorted(self._edges, index, "right")]
        tried = tries_dm(self.setup, self.dms, dm_index, bin_steps)
        shifted = np.take_along_axis(self.scores.undispersed[rows], later * inside, axis=1)
        return np.where(inside & tried, shifted, np.nan)

    def _sum_bands(self, dm_index: int) -> NDArray[np.float32]:
        """(level, trial) the groups' scores added up, without the outliers."""
        sums = np.empty((len(self.levels), len(self.scores.start)), np.float32)
        for level, groups in enumerate(self.levels):
            scores = self.group_scores(level, dm_index)
            left_out = self.left_out(scores)
            sums[level] = add_scores(np.where(left_out, np.nan, scores), self._keeps_drift)
            if level == 0:
                interfered = left_out.any(axis=0)
            elif dm_index and len(groups) <= COARSE_LEVEL_GROUPS:
                sums[level, interfered] = np.nan  # these took in every sub-band, however bright
        return sums

    def _ringing(self, scores: NDArray[np.float32]) -> NDArray[np.bool_]:
        return find_ringing(scores, self.scores.start, *self._runs)

    def _hidden_floor(self, floor: NDArray[np.float32]) -> NDArray[np.float32]:
        """(level, trial) how much higher the floor is at another level or a narrower width. The
        same sky reaches this trial too, where downweighting baselines may only hide it."""
        highest, seen = np.empty_like(floor[0]), np.zeros(len(self.setup.mjd), np.float32)
        for width in np.unique(self.scores.width):
            trials = self.scores.width == width
            starts = self.scores.start[trials]
            highest[trials] = seen[starts] = np.maximum(seen[starts], floor[:, trials].max(axis=0))
        return highest - floor

    @cached_property
    def _spreads(self) -> NDArray[np.float32]:
        """(level,) the measured scatter where it is clearly above 1, as when channels are
        smoothed and so share their noise."""
        spreads = np.ones(len(self.levels), np.float32)
        for level, values in enumerate(remove_floors(self._sum_bands(0), *self._runs)):
            values = np.append(values[~np.isnan(values)], 0)
            spread = np.quantile(values, _ONE_SIGMA_QUANTILE)
            if spread > 1 + 3 * _QUANTILE_ERROR / np.sqrt(len(values)):
                spreads[level] = min(spread, _MAX_SPREAD)
        return spreads
