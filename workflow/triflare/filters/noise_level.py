"""The noise of an observation in memory, in the unit of its data."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Visibilities
from triflare.filters.noise import measure_inverse_rms


def measure_noise(vis: Visibilities) -> NDArray[np.float32]:
    """(channel, polarisation, baseline) the rms of a typical sample's real part; 0 if unknown."""
    n_channels, n_polarisations, n_steps, n_baselines = vis.setup.shape
    noise = np.empty((n_channels, n_polarisations, n_baselines), np.float32)
    for channel, polarisation in np.ndindex(n_channels, n_polarisations):
        data, weight = vis.read(channel, polarisation, 0, n_steps)
        mean_weight = weight.sum(axis=0) / np.maximum(np.count_nonzero(weight, axis=0), 1)
        inverse = measure_inverse_rms(data, weight) * np.sqrt(2 * mean_weight)
        noise[channel, polarisation] = 1 / np.where(inverse > 0, inverse, np.inf)
    return noise
