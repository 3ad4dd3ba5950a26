"""The paper's time filter, over a whole observation in memory."""

from dataclasses import replace

import numpy as np

from triflare.core.visibilities import Visibilities
from triflare.filters.bank import FIRST_DIFFERENCE, TrialSeries
from triflare.filters.filtered import FilteredTrials
from triflare.filters.noise import measure_inverse_rms


def difference(visibilities: Visibilities) -> Visibilities:
    """V(t) - V(t - 1), in units of the measured noise: E|noise|^2 = 1.

    The weight is 1, or 0 where either step is missing and at the first step of each scan.
    """
    n_channels, n_polarisations, _, n_baselines = visibilities.setup.shape
    changes, present = np.zeros_like(visibilities.data), np.zeros_like(visibilities.weight)
    for scan in visibilities.setup.scans:
        trials = FilteredTrials([TrialSeries(FIRST_DIFFERENCE, scan)], n_baselines)
        for channel, polarisation in np.ndindex(n_channels, n_polarisations):
            data, weight = visibilities.read(channel, polarisation, scan.start, scan.stop)
            trials.fill(data, weight, scan.start, measure_inverse_rms(data, weight))
            where = channel, polarisation, slice(scan.start, scan.stop)
            changes[where], present[where] = trials.read(slice(None))
    return replace(visibilities, data=changes, weight=present)
