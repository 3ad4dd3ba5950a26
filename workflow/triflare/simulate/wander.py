"""Slow random changes."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SECONDS_PER_DAY, Setup

_N_WAVES = 32


def draw_wander(
    rng: np.random.Generator, setup: Setup, over_s: float, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """(step, *shape) independent series of rms 1, with the correlation exp(-(lag / over_s)^2)."""
    time_s = (setup.mjd - setup.mjd[0]) * SECONDS_PER_DAY
    total = np.zeros((len(time_s), *shape))
    for _ in range(_N_WAVES):
        rate = rng.normal(0, np.sqrt(2) / over_s, shape)
        total += np.cos(np.multiply.outer(time_s, rate) + rng.uniform(0, 2 * np.pi, shape))
    return total * np.sqrt(2 / _N_WAVES)
