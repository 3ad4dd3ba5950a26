"""Combine the nodes' scores into the significance of each trial, at each level and dispersion."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.simd import kernel
from triflare.core.visibilities import Setup
from triflare.detect.floor import remove_floors
from triflare.detect.plan import COARSE_LEVEL_NODES, plan_dms, plan_levels, tries_dm
from triflare.detect.scores import BRIGHT_NODE_SCORE, Scores, add_scores

MIN_NODES_FOR_OUTLIERS = 4
_OUTLIER_RATIO = 5.0  # a broadband spectrum may rise this far above its median
_MAX_SPREAD = 1.5  # more than this is a source that varies all the time, not correlated noise
_ONE_SIGMA_QUANTILE = 0.8413
_QUANTILE_ERROR = 1.5  # of that quantile of n standard normal values, times sqrt(n)


class Streams:
    """A view of merged `Scores` in which every array has the scores' own trial axis."""

    def __init__(self, setup: Setup, scores: Scores) -> None:
        self.setup, self.scores = setup, scores
        self.levels = plan_levels(len(setup.freq_hz), scores.settings)
        self.dms = plan_dms(setup, scores.settings)
        changes = (np.diff(scores.width) != 0) | (np.diff(setup.scan[scores.start]) != 0)
        self._edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(scores.start)]])
        self._filters = scores.filters[self._edges[:-1]]
        self._rows = np.cumsum([0, *map(len, self.levels)])

    def broadband(self, level: int, dm_index: int) -> NDArray[np.float32]:
        """(trial,) significance over the whole band, without its outlying nodes."""
        return self._sum_band(level, dm_index) / self._spreads[level]

    def narrowband(self, level: int) -> NDArray[np.float32]:
        """(node, trial) significance of the nodes that stand out of the band; 0 for the rest."""
        scores = self.node_scores(level, 0)
        significance = remove_floors(scores, self._edges, self._filters)
        return np.where(self.outliers(scores) | np.isnan(scores), significance, 0)

    def outliers(self, node_scores: NDArray[np.float32]) -> NDArray[np.bool_]:
        if self.scores.settings.method == "paper":
            return np.zeros(node_scores.shape, bool)
        return _find_outliers(node_scores)

    def node_scores(
        self, level: int, dm_index: int, trials: slice = slice(None)
    ) -> NDArray[np.float32]:
        """(node, trial). Fine levels are dedispersed by shifting their scores, coarse ones by
        shifting the visibilities, which `detect` has done."""
        rows = slice(self._rows[level], self._rows[level + 1])
        if dm_index == 0:
            return self.scores.undispersed[rows, trials]
        if len(self.levels[level]) <= COARSE_LEVEL_NODES:
            rows = slice(rows.start - self._rows[-1], rows.stop - self._rows[-1] or None)
            return self.scores.dedispersed[dm_index - 1, rows, trials]
        index = np.arange(len(self.scores.start))[trials]
        bin_steps, start = self.scores.bin_steps[index], self.scores.start[index]
        delay_s = dispersion_delay_s(self.setup, self.dms[dm_index])
        node_delay_s = np.array([delay_s[node.bands].mean() for node in self.levels[level]])
        hop_s = bin_steps * self.setup.step_s[start]
        later = index + np.rint(node_delay_s[:, None] / hop_s).astype(int)
        inside = later < self._edges[np.searchsorted(self._edges, index, "right")]
        tried = tries_dm(self.setup, self.dms, dm_index, bin_steps)
        shifted = np.take_along_axis(self.scores.undispersed[rows], later * inside, axis=1)
        return np.where(inside & tried, shifted, np.nan)

    def _sum_band(self, level: int, dm_index: int) -> NDArray[np.float32]:
        scores = self.node_scores(level, dm_index)
        total = add_scores(np.where(self.outliers(scores), np.nan, scores))
        if dm_index and level and len(self.levels[level]) <= COARSE_LEVEL_NODES:
            # Dedispersed sums take in every sub-band, however bright with interference.
            total[self.outliers(self.node_scores(0, dm_index)).any(axis=0)] = np.nan
        return remove_floors(total[None], self._edges, self._filters)[0]

    @cached_property
    def _spreads(self) -> list[float]:
        """Each level's measured scatter where it is clearly above 1, as when channels are
        smoothed and so share their noise."""
        spreads = []
        for level in range(len(self.levels)):
            values = self._sum_band(level, 0)
            values = np.append(values[~np.isnan(values)], 0)
            spread = float(np.quantile(values, _ONE_SIGMA_QUANTILE))
            clear = spread > 1 + 3 * _QUANTILE_ERROR / np.sqrt(len(values))
            spreads.append(min(spread, _MAX_SPREAD) if clear else 1.0)
        return spreads


@kernel
def _find_outliers(scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which of (node, trial) are bright, or deep, compared with the rest of the band."""
    outliers = np.zeros(scores.shape, np.bool_)
    for trial in range(scores.shape[1]):
        band = scores[:, trial]
        if np.any(np.abs(band) > BRIGHT_NODE_SCORE):
            known = band[~np.isnan(band)]
            if len(known) >= MIN_NODES_FOR_OUTLIERS:
                median = np.sort(known)[len(known) // 2]
                limit = BRIGHT_NODE_SCORE + _OUTLIER_RATIO * abs(median)
                outliers[:, trial] = np.abs(band) > limit
    return outliers
