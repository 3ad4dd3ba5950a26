"""Score one block in one polarisation at one dispersion measure."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from triflare.closure.backend import choose_closure_sums
from triflare.closure.drift import discount_drift
from triflare.closure.significance import EIGENVALUE_MIN_ANTENNAS, score_sums
from triflare.closure.variance import measure_triangle_variances
from triflare.core.visibilities import VisibilitySource
from triflare.detect.methods import METHODS
from triflare.detect.pyramid import FilteredGroup, walk_pyramid
from triflare.detect.settings import DetectSettings
from triflare.detect.trials import COARSE_LEVEL_GROUPS, Block, list_dms, list_levels, tries_dm
from triflare.detect.tuning import ClosureTuning


class BlockScorer:
    """Holds no state between calls, so threads may share one."""

    def __init__(
        self, source: VisibilitySource, settings: DetectSettings, tuning: ClosureTuning
    ) -> None:
        self._source, self._tuning = source, tuning
        self._n_antennas = source.setup.n_antennas
        self._levels = list_levels(len(source.setup.freq_hz), settings)
        self._closure_sums = choose_closure_sums(settings.device, self._n_antennas)
        self.dms = list_dms(source.setup, settings)
        self.groups = [group for level in self._levels for group in level]
        self.coarse_groups = [
            group for level in self._levels if len(level) <= COARSE_LEVEL_GROUPS for group in level
        ]
        pays = (
            METHODS[settings.method].uses_eigenvalue and self._n_antennas >= EIGENVALUE_MIN_ANTENNAS
        )
        self._eigenvalue_groups = self.coarse_groups if pays else []

    def score(self, block: Block, dm_index: int, polarisation: int) -> NDArray[np.float32]:
        """(group, trial): all groups at the first dispersion measure, and else the coarse ones."""
        rows = {
            group: row for row, group in enumerate(self.coarse_groups if dm_index else self.groups)
        }
        scores = np.full((len(rows), block.edges[-1]), np.nan, np.float32)
        tried = tries_dm(self._source.setup, self.dms, dm_index, block.filters[:, 0])
        if not tried.any():
            return scores
        trials = np.repeat(tried, np.diff(block.edges))
        block = replace(block, series=tuple(compress(block.series, tried)))

        def score_group(filtered: FilteredGroup) -> None:
            if filtered.group in rows:
                scores[rows[filtered.group], trials] = self._score_group(filtered, block)

        dm = self.dms[dm_index]
        walk_pyramid(self._source, block, polarisation, dm, self._levels, score_group)
        return scores

    def _score_group(self, filtered: FilteredGroup, block: Block) -> NDArray[np.float32]:
        strips, edges = filtered.trials.strips, block.edges
        with_eigenvalue = block.keeps_drift or filtered.group in self._eigenvalue_groups
        sums = self._closure_sums(strips, self._n_antennas, with_eigenvalue)
        if block.keeps_drift:
            sums = discount_drift(sums[:, :2], self._n_antennas)
        variances = measure_triangle_variances(strips, edges, self._n_antennas)
        scores = score_sums(sums, *variances)
        return scores / np.repeat(self._error_scale(filtered.factors), np.diff(edges))

    def _error_scale(self, factors: NDArray[np.float32]) -> NDArray[np.float32]:
        """(series,) what to divide scores by. The variance of baselines that were downweighted is a
        drifting sky's, not noise, and it closes by chance more often, above all on few antennas."""
        share = np.where(factors < 1, factors, 0).sum(axis=1) / factors.sum(axis=1)
        return 1 + self._tuning.leakage_error / self._n_antennas * share
