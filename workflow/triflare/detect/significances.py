"""Combine the groups' scores into the significance of each trial, at each level and dispersion."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.visibilities import Setup
from triflare.detect.floor import remove_floors
from triflare.detect.methods import METHODS
from triflare.detect.outliers import find_outliers
from triflare.detect.scores import Scores, add_scores
from triflare.detect.trials import COARSE_LEVEL_GROUPS, keeps_drift, list_dms, list_levels, tries_dm
from triflare.detect.tuning import ClosureTuning


class Significances:
    """A view of merged `Scores` in which every array has the scores' own trial axis."""

    def __init__(self, setup: Setup, scores: Scores, tuning: ClosureTuning) -> None:
        self.setup, self.scores, self.tuning = setup, scores, tuning
        self.levels = list_levels(len(setup.freq_hz), scores.settings)
        self.dms = list_dms(setup, scores.settings)
        changes = (np.diff(scores.width) != 0) | (np.diff(setup.scan[scores.start]) != 0)
        self._edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(scores.start)]])
        self.runs = self._edges, scores.filters[self._edges[:-1]]  # each of one filter in one scan
        scan_steps = np.bincount(setup.scan)[setup.scan[scores.start]]
        self._keeps_drift = keeps_drift(scores.filters, scan_steps)
        self._rows = np.cumsum([0, *map(len, self.levels)])

    def broadband(self, dm_index: int) -> NDArray[np.float32]:
        """(level, trial) significance over the whole band, without its outliers."""
        sums = np.empty((len(self.levels), len(self.scores.start)), np.float32)
        for level in range(len(self.levels)):
            scores = self.group_scores(level, dm_index)
            scores = np.where(self.outliers(scores), np.nan, scores)
            sums[level] = add_scores(scores, self._keeps_drift)
        return remove_floors(sums, *self.runs, self.tuning)

    def narrowband(self, level: int) -> NDArray[np.float32]:
        """(group, trial) significance of the groups that stand out of the band, else 0."""
        scores = self.group_scores(level, 0)
        outliers = self.outliers(scores)
        significance = np.where(np.isnan(scores), np.nan, np.float32(0))
        for group in np.flatnonzero(outliers.any(axis=1)):
            above_floor = remove_floors(scores[group, None], *self.runs, self.tuning)[0]
            significance[group, outliers[group]] = above_floor[outliers[group]]
        return significance

    def outliers(self, group_scores: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Which of (group, trial) stay out of the sum over the band."""
        if not METHODS[self.scores.settings.method].separates_narrowband:
            return np.zeros(group_scores.shape, bool)
        return find_outliers(group_scores)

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
