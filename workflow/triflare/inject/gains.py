"""Antenna gains. Data that never pass through them are calibrated."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.simulate.predict import pair_products

_DRIFT_TERMS = 3


@dataclass(frozen=True)
class Gains:
    """A bandpass times a slow drift, whose logarithm is a sum of sinusoids."""

    bandpass: NDArray[np.complex64]  # (channel, polarisation, antenna)
    drift_size: complex  # rms of the log amplitude, and of the phase in the imaginary part
    drift_hz: NDArray[np.float64]  # (term, 1, 2, polarisation, antenna); 2: amplitude and phase
    drift_start: NDArray[np.float64]  # as drift_hz, in turns

    def drift(self, mjd: NDArray[np.float64]) -> NDArray[np.complex64]:
        """(step, polarisation, antenna)."""
        if not self.drift_size:
            return np.ones((len(mjd), *self.bandpass.shape[1:]), np.complex64)
        turns = self.drift_hz * mjd[:, None, None, None] * SECONDS_PER_DAY + self.drift_start
        wander = np.sin(2 * np.pi * (turns % 1)).sum(axis=0) * np.sqrt(2 / _DRIFT_TERMS)
        exponent = self.drift_size.real * wander[:, 0] + 1j * self.drift_size.imag * wander[:, 1]
        return np.exp(exponent).astype(np.complex64)


def draw_gains(
    rng: np.random.Generator,
    setup: Setup,
    *,
    phase_rad: float = 10.0,
    amplitude: float = 0.0,
    delay_s: float = 0.0,
    ripple: float = 0.0,
    drift_rad: float = 0.0,
    drift_amplitude: float = 0.0,
    drift_period_s: float = 600.0,
) -> Gains:
    """Independent gains for each antenna and polarisation; by default, wholly random phases.

    Each argument is an rms. `amplitude`, `ripple` (a standing wave across the band) and
    `drift_amplitude` are those of the amplitude's logarithm. Drifts have periods from half to
    twice `drift_period_s`.
    """
    each = len(setup.polarisations), setup.n_antennas
    from_centre_hz = (setup.freq_hz - setup.freq_hz.mean())[:, None, None]
    phase = rng.normal(0, phase_rad, each)
    phase = phase + 2 * np.pi * from_centre_hz * rng.normal(0, delay_s, each)
    wave_turns = from_centre_hz / setup.bandwidth_hz.sum() * rng.uniform(0.5, 3, each)
    wave = np.sqrt(2) * np.sin(2 * np.pi * (wave_turns + rng.random(each)))
    bandpass = np.exp(rng.normal(0, amplitude, each) + ripple * wave + 1j * phase)
    terms = _DRIFT_TERMS, 1, 2, *each
    return Gains(
        bandpass.astype(np.complex64),
        complex(drift_amplitude, drift_rad),
        2 ** rng.uniform(-1, 1, terms) / drift_period_s,
        rng.random(terms),
    )


def apply_gains(vis: Visibilities, gains: Gains) -> Visibilities:
    """Multiply baseline (i, j), noise included, by conj(gain[i]) gain[j]."""
    data = np.empty(vis.data.shape, np.complex64)
    multiply_by_gains(vis.data, gains.bandpass, gains.drift(vis.setup.mjd), data)
    return replace(vis, data=data)


@kernel
def multiply_by_gains(
    data: NDArray[np.complex64],
    bandpass: NDArray[np.complex64],
    drift: NDArray[np.complex64],
    out: NDArray[np.complex64],
) -> None:
    """Fill `out`, which may be `data`. `drift` is (step, polarisation, antenna)."""
    products = np.empty(data.shape[3], np.complex64)
    for where in np.ndindex(data.shape[:3]):
        channel, polarisation, step = where
        row, result = data[where], out[where]
        pair_products(bandpass[channel, polarisation] * drift[step, polarisation], products)
        for baseline in range(len(row)):
            result[baseline] = products[baseline] * row[baseline]
