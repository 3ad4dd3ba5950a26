"""Find bright sources by their fringe rates, which steady antenna phases do not change."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from triflare.core.geometry import from_phase_centre
from triflare.core.jit import kernel
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.phasing.given import in_beam
from triflare.sky.phasing.sample import Sample

_MAPPED_BANDS, _MOST_CELLS, _RATES_PER_FRINGE = 12, 101, 4
FARTHEST = 7.0  # half-power radii
_N_IN_BEAM, _N_BEYOND = 3, 1


def likely_directions(sample: Sample) -> NDArray[np.float64]:
    """(direction, 2), peaks of the baselines' power at its rates: in the beam, then beyond."""
    few = sample.thinned(_MAPPED_BANDS)
    time_s = few.time_s - few.time_s.mean()
    speeds_m_s = np.tensordot(time_s, few.baselines_m, 1) / np.sum(time_s**2)
    reach = min(FARTHEST * sample.radius, 0.9)
    turns_per_m = np.ptp(time_s) * few.freq_hz.mean() / SPEED_OF_LIGHT_M_S
    most_turns = turns_per_m * reach * np.linalg.norm(speeds_m_s, axis=1)
    half = int(np.clip(3 * np.sqrt(np.mean(most_turns**2)), 6, _MOST_CELLS // 2))
    axis = np.linspace(-reach, reach, 2 * half + 1)
    offsets = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    inside = np.linalg.norm(offsets, axis=-1) <= 1.001 * reach

    # Each baseline's power against the turns of a fringe in the stretch, at the mean frequency.
    n_rates = _RATES_PER_FRINGE * len(time_s)
    turns = np.arange(-n_rates // 2, n_rates // 2 + 1) / _RATES_PER_FRINGE
    spectra = np.zeros((len(turns), len(speeds_m_s)), np.float32)
    for values, relative_freq in zip(few.values, few.freq_hz / few.freq_hz.mean(), strict=True):
        waves = np.exp(-2j * np.pi * relative_freq * np.outer(turns, time_s / np.ptp(time_s)))
        spectra += np.sum(np.abs(waves.astype(np.complex64) @ values) ** 2, axis=0)
    spectra -= spectra.mean(axis=0)
    spectra[[0, -1]] = 0  # for rates too fast for the bins
    power = np.full(inside.shape, -np.inf)
    rows = speeds_m_s * turns_per_m * _RATES_PER_FRINGE
    power[inside] = _sum_at_rates(
        np.ascontiguousarray(spectra.T), rows, from_phase_centre(offsets[inside])
    )
    peaks = inside & (power == maximum_filter(power, 3))
    ranked = offsets[peaks][np.lexsort((np.sum(offsets[peaks] ** 2, axis=1), -power[peaks]))]
    near = in_beam(ranked, sample.radius)
    return np.vstack([ranked[near][:_N_IN_BEAM], ranked[~near][:_N_BEYOND]])


@kernel
def _sum_at_rates(
    spectra: NDArray[np.float32], rows: NDArray[np.float64], towards: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(direction,) sums of spectra (baseline, rate), each at rows (baseline, 3) . towards."""
    total, last = np.zeros(len(towards)), spectra.shape[1] - 1
    for baseline in range(len(spectra)):
        u, v, w = rows[baseline]
        for index in range(len(towards)):
            rate = u * towards[index, 0] + v * towards[index, 1] + w * towards[index, 2]
            total[index] += spectra[baseline, min(max(int(rate + last / 2 + 0.5), 0), last)]
    return total
