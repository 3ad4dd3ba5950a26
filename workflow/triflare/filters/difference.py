"""The paper's time filter, over a whole observation in memory."""

from dataclasses import replace

import numpy as np

from triflare.core.visibilities import Visibilities
from triflare.filters.bank import FIRST_DIFFERENCE, Sweep
from triflare.filters.fit import apply_filters, empty_strips, unpack_strips
from triflare.filters.noise import measure_noise_gain


def difference(visibilities: Visibilities) -> Visibilities:
    """Each step less the one before it, in units of the measured noise: E|noise|^2 = 1.

    The weight is 1, or 0 where either step is missing and at the first step of each scan.
    """
    n_channels, n_polarisations, _, n_baselines = visibilities.setup.shape
    changes, present = np.zeros_like(visibilities.data), np.zeros_like(visibilities.weight)
    for scan in visibilities.setup.scans:
        strips = empty_strips(n_baselines, len(scan))
        for channel, polarisation in np.ndindex(n_channels, n_polarisations):
            data, weight = visibilities.read(channel, polarisation, scan.start, scan.stop)
            gain = measure_noise_gain(data, weight)
            apply_filters(data, weight, scan.start, [Sweep(FIRST_DIFFERENCE, scan)], gain, strips)
            where = channel, polarisation, slice(scan.start, scan.stop)
            changes[where], present[where] = unpack_strips(strips, slice(len(scan)), n_baselines)
    return replace(visibilities, data=changes, weight=present)
