"""The cold-plasma dispersion law."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.visibilities import Setup

DISPERSION_S_HZ2 = 4.148808e15  # delay in seconds at 1 Hz for 1 pc / cm^3


def dispersion_delay_s(setup: Setup, dm: float) -> NDArray[np.float64]:
    """(channel,) arrival time at each channel's centre after that at the top of the band."""
    return delay_s(dm, setup.freq_hz, setup.edges_hz.max())


def delay_s(dm: float, freq_hz: ArrayLike, reference_hz: float) -> NDArray[np.float64]:
    """K DM (freq^-2 - reference^-2)."""
    return DISPERSION_S_HZ2 * dm * (np.asarray(freq_hz) ** -2.0 - reference_hz**-2.0)
