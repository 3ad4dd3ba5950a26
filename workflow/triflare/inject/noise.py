"""Thermal noise and lost samples."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import Visibilities


def add_noise(
    rng: np.random.Generator,
    vis: Visibilities,
    sigma: float = 1.0,
    antenna_levels: NDArray[np.float64] | None = None,
) -> Visibilities:
    """`sigma` is the rms of one visibility's real part, and so also of its imaginary part.

    Baseline (i, j) gets sigma x level[i] x level[j]. The weights are not told.
    """
    first, second = antenna_pairs(vis.setup.n_antennas)
    levels = np.ones(vis.setup.n_antennas) if antenna_levels is None else antenna_levels
    parts = rng.standard_normal((*vis.data.shape[:-1], 2 * len(first)), np.float32)
    parts *= np.repeat(sigma * levels[first] * levels[second], 2).astype(np.float32)
    data = parts.view(np.complex64)
    data += vis.data
    if vis.weight.min() == 0:
        data[vis.weight == 0] = 0
    return replace(vis, data=data)


def draw_antenna_levels(
    rng: np.random.Generator, n_antennas: int, scatter: float = 0.1, noisy_antenna: float = 1.0
) -> NDArray[np.float64]:
    """(antenna,) log-normal levels, with one antenna's baselines `noisy_antenna` times noisier."""
    levels = rng.lognormal(0, scatter, n_antennas)
    levels[rng.integers(n_antennas)] *= noisy_antenna
    return levels


def flag_at_random(rng: np.random.Generator, vis: Visibilities, fraction: float) -> Visibilities:
    """Lose each sample with the given probability."""
    kept = rng.random(vis.data.shape, np.float32) >= fraction
    return replace(vis, data=vis.data * kept, weight=vis.weight * kept)
