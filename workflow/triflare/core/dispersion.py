"""The cold-plasma dispersion law."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup

DISPERSION_S_HZ2 = 4.148808e15  # delay in seconds at 1 Hz for 1 pc / cm^3


def dispersion_delay_s(setup: Setup, dm: float) -> NDArray[np.float64]:
    """(channel,) arrival time at each channel's centre after that at the top of the band."""
    top_hz = setup.edges_hz.max()
    return DISPERSION_S_HZ2 * dm * (setup.freq_hz**-2.0 - top_hz**-2.0)
