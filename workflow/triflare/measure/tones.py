"""Reduce a trigger to one phasor an antenna at a few frequencies, from low to high.

The product of one sub-band and the conjugate of another is a visibility at their beat frequency.
Its long wavelength finds a wavefront on a coarse grid, and the antennas' own phases cancel in it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.measure.fringes import Fringes, phasor
from triflare.measure.support import antenna_phasors

_N_BEATS = 3
_MOST_TURNS = 1e6  # across the array, whose phase single precision still holds


class Tone(NamedTuple):
    freq_hz: float
    phasors: NDArray[np.complex128]  # (antenna,) as received, before the fringes were stopped
    is_beat: bool


def measure_tones(fringes: Fringes, radius_m: float) -> list[Tone]:
    """Beats up to half the band, then the strongest part of the band itself. Those that show
    no more than noise, or are too high for the array, are left out."""
    values = fringes.values * phasor(fringes.uvw[..., 2]) / np.float32(fringes.sigma)
    n_bands, variance = len(values), fringes.variance / np.float32(fringes.sigma**2)
    lags = np.unique(np.geomspace(1, max(n_bands // 2, 1), _N_BEATS).astype(int))
    tones = [_beat(values, variance, fringes.freq_hz, lag) for lag in lags if lag < n_bands]
    # Sub-bands are added as far as no delay across the array decorrelates them.
    reach_hz = SPEED_OF_LIGHT_M_S / (8 * radius_m)
    strongest_hz = fringes.freq_hz[np.linalg.norm(values, axis=1).argmax()]
    near = np.abs(fringes.freq_hz - strongest_hz) <= reach_hz
    freq_hz = fringes.freq_hz[near].mean()
    tones.append(_reduce(freq_hz, values[near].sum(axis=0), variance[near].sum(), is_beat=False))
    highest_hz = _MOST_TURNS * SPEED_OF_LIGHT_M_S / radius_m
    return [tone for tone in tones if tone and tone.freq_hz < highest_hz]


def _beat(values: NDArray, variance: NDArray, freq_hz: NDArray, lag: int) -> Tone | None:
    apart_hz = freq_hz[lag:] - freq_hz[:-lag]
    beat_hz = np.sort(apart_hz)[len(apart_hz) // 2]
    lower = np.flatnonzero(np.isclose(apart_hz, beat_hz, rtol=1e-3))
    products = np.sum(values[lower + lag] * values[lower].conj(), axis=0)
    return _reduce(beat_hz, products, np.vdot(variance[lower + lag], variance[lower]), is_beat=True)


def _reduce(
    freq_hz: float, values: NDArray, total_variance: float, *, is_beat: bool
) -> Tone | None:
    """Noise alone gives N antennas a largest eigenvalue below 2 sqrt(2 total variance / N)."""
    phasors = antenna_phasors(values)
    first, second = antenna_pairs(len(phasors))
    eigenvalue = 2 * np.vdot(phasors[first].conj() * phasors[second], values).real
    is_clear = eigenvalue > 2 * np.sqrt(2 * total_variance / len(phasors))
    return Tone(freq_hz, phasors, is_beat) if is_clear else None
