"""What fixes the position of a source whose phases were solved, and so of its whole field."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.phasing.astrometry import Projection
from triflare.sky.phasing.expectation import Expectation

Real = NDArray[np.float64]


@dataclass(frozen=True)
class Frame:
    rates: Projection
    delays: Expectation | None  # if the antennas' own are small enough to place it
    antennas_m: Real  # (antenna, 3) uvw at the mean time of the solution
    freq_hz: Real  # (band,)

    def locate(self, expected: Expectation) -> tuple[Real, float]:
        """The source's likeliest offset and its rms error, given what the beam says of it."""
        return self.rates.locate(expected * self.delays if self.delays else expected)

    def move(self, gains: NDArray[np.complex64], old: Real, new: Real) -> NDArray[np.complex64]:
        """The (band, polarisation, antenna) gains that put at `new` what these put at `old`."""
        path_m = self.antennas_m @ (from_phase_centre(old) - from_phase_centre(new))
        turns = np.outer(self.freq_hz / SPEED_OF_LIGHT_M_S, path_m)
        return gains * np.exp(2j * np.pi * turns[:, None]).astype(np.complex64)
