"""Reduce a trigger to one phasor an antenna at a few frequencies, from low to high.

The product of one sub-band and the conjugate of another is a visibility at their beat frequency.
Its long wavelength finds a wavefront on a coarse grid, and the antennas' own phases cancel in it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.support import antenna_phasors

_N_BEATS = 3


class Tone(NamedTuple):
    freq_hz: float
    phasors: NDArray[np.complex128]  # (antenna,) as received, before the fringes were stopped


def measure_tones(fringes: Fringes, radius_m: float) -> list[Tone]:
    """Beats up to half the band, then the strongest part of the band itself."""
    values = fringes.values * phasor(fringes.uvw[..., 2]) / np.float32(fringes.sigma)
    n_bands = len(values)
    lags = np.unique(np.geomspace(1, max(n_bands // 2, 1), _N_BEATS).astype(int))
    tones = [_beat(values, fringes.freq_hz, lag) for lag in lags if lag < n_bands]
    # Sub-bands are added as far as no delay across the array decorrelates them.
    reach_hz = SPEED_OF_LIGHT_M_S / (8 * radius_m)
    strongest_hz = fringes.freq_hz[np.linalg.norm(values, axis=1).argmax()]
    near = np.abs(fringes.freq_hz - strongest_hz) <= reach_hz
    return [*tones, Tone(fringes.freq_hz[near].mean(), antenna_phasors(values[near].sum(axis=0)))]


def _beat(values: NDArray[np.complex64], freq_hz: NDArray[np.float64], lag: int) -> Tone:
    apart_hz = freq_hz[lag:] - freq_hz[:-lag]
    beat_hz = np.sort(apart_hz)[len(apart_hz) // 2]
    lower = np.flatnonzero(np.isclose(apart_hz, beat_hz, rtol=1e-3))
    return Tone(
        beat_hz, antenna_phasors(np.sum(values[lower + lag] * values[lower].conj(), axis=0))
    )
