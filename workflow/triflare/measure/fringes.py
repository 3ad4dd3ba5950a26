"""A candidate's visibilities, as the fringes of one source."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.candidates import Evidence
from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup


@dataclass(frozen=True)
class Fringes:
    """Polarisations are added: calibration puts them in phase, and nothing else has a position."""

    values: NDArray[np.complex64]  # (band, baseline) weighted for summing
    variance: NDArray[np.float32]  # as values; 0 where missing
    uvw: NDArray[np.float64]  # (band, baseline, 3) in wavelengths
    freq_hz: NDArray[np.float64]  # (band,)
    bandwidth_hz: NDArray[np.float64]  # (band,)

    @classmethod
    def of(cls, evidence: Evidence, setup: Setup) -> "Fringes":
        """The bands that hold any data. A baseline without uvw is left out."""
        lit = evidence.variance.any(axis=(1, 2))
        uvw = evidence.uvw_m[lit] * (setup.freq_hz[lit] / SPEED_OF_LIGHT_M_S)[:, None, None]
        placed = np.einsum("...i,...i", uvw, uvw) > 0
        uvw[~placed] = 0
        values, variance = evidence.filtered[lit].sum(axis=1), evidence.variance[lit].sum(axis=1)
        return cls(
            values * placed, variance * placed, uvw, setup.freq_hz[lit], setup.bandwidth_hz[lit]
        )

    @property
    def sigma(self) -> float:
        """The noise of the real part of the sum of all the values."""
        return float(np.sqrt(self.variance.sum(dtype=float) / 2))

    @property
    def significance(self) -> float:
        """Of a source at the direction that the phases refer to."""
        return float(self.values.real.sum(dtype=float) / self.sigma)

    def select(self, baselines: NDArray[np.bool_]) -> "Fringes":
        values, variance = self.values[:, baselines], self.variance[:, baselines]
        return replace(self, values=values, variance=variance, uvw=self.uvw[:, baselines])

    def toward(self, offset: ArrayLike) -> "Fringes":
        """Phased to an offset, and weighted by what bandwidth smearing leaves of a source there."""
        turns = self.uvw @ from_phase_centre(offset)
        across_band = turns * (self.bandwidth_hz / self.freq_hz)[:, None]
        coherence = np.sinc(across_band.astype(np.float32))
        values = self.values * coherence * phasor(-turns)
        return replace(self, values=values, variance=self.variance * coherence**2)


def phasor(turns: NDArray[np.floating]) -> NDArray[np.complex64]:
    """exp(2 pi i turns), several times faster than the complex exponential."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result
