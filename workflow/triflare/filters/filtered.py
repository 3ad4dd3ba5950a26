"""Filtered visibilities, for code that need not know how the kernels lay them out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from triflare.filters.bank import TrialSeries
from triflare.filters.fit import apply_filters, empty_strips, unpack_strips
from triflare.filters.noise import downweight_excess


class FilteredTrials:
    """A value and its variance for each trial and baseline. Only kernels read `strips`.

    The trials of the series follow one another: series s has the trials edges[s]:edges[s + 1].
    """

    def __init__(self, series: Sequence[TrialSeries], n_baselines: int) -> None:
        self._series, self._n_baselines = series, n_baselines
        self._filters = np.array([each.time_filter for each in series])
        self.edges = np.cumsum([0, *(len(each.starts) for each in series)])
        self.strips = empty_strips(n_baselines, self.edges[-1])

    def fill(
        self,
        data: NDArray[np.complex64],
        weight: NDArray[np.float32],
        first_step: int,
        inverse_rms: NDArray[np.float32],
    ) -> None:
        """Filter (step, baseline) data, as `apply_filters` describes."""
        apply_filters(data, weight, first_step, self._series, inverse_rms, self.strips)

    def downweight_excess(self) -> NDArray[np.float32]:
        """Apply `noise.downweight_excess`, and return its (series, baseline) factors."""
        factors = downweight_excess(self.strips, self.edges, self._filters)
        return factors.reshape(len(factors), -1)[:, : self._n_baselines]

    def add(self, other: "FilteredTrials") -> None:
        self.strips += other.strips

    def read(self, trials: slice) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """Values and variances, both (trial, baseline) and 0 where missing."""
        return unpack_strips(self.strips[:, : self.edges[-1]], trials, self._n_baselines)
