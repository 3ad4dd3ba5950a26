"""A stretch of a field in memory: averaged in time, and weighted in favour of compact sources."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import from_phase_centre
from triflare.core.jit import kernel
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, VisibilitySource
from triflare.sky.phasing.amplitudes import measure_amplitudes
from triflare.sky.phasing.stretch import pick_evenly

_MOST_VALUES = 2**24
_FEWEST_BINS, _MOST_BINS, _MOST_STEPS_A_BIN = 8, 32, 8
_STEADY_POWER = 1.3  # a step with more than this times the lower quartile's holds an event
_NEIGHBOURHOOD = 0.1  # of the rms baseline


@dataclass(frozen=True)
class Sample:
    values: NDArray[np.complex64]  # (band, polarisation, bin, baseline) weighted; 0 if missing
    antennas_m: NDArray[np.float64]  # (bin, antenna, 3) uvw
    time_s: NDArray[np.float64]  # (bin,)
    freq_hz: NDArray[np.float64]  # (band,)
    amplitudes: NDArray[np.float32]  # (band, polarisation, antenna) of the gains, already removed
    radius: float  # of the beam at half power, as a direction cosine

    @cached_property
    def baselines_m(self) -> NDArray[np.float64]:
        """(bin, baseline, 3) uvw."""
        first, second = antenna_pairs(self.antennas_m.shape[1])
        return self.antennas_m[:, second] - self.antennas_m[:, first]

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        """(baseline,) on the sky, in wavelengths at the mean frequency; those with data only."""
        middle_m = self.baselines_m[len(self.time_s) // 2, self.values.any(axis=(0, 1, 2))]
        lengths_m = np.hypot(*middle_m.T[:2])
        return lengths_m[lengths_m > 0] * self.rad_per_m / (2 * np.pi)

    @cached_property
    def bin_weights(self) -> NDArray[np.float64]:
        """(bin,) how much each counts in a sum over time."""
        return np.sum([np.abs(band).sum(axis=(0, 2)) for band in self.values], axis=0, dtype=float)

    @cached_property
    def mean_antennas_m(self) -> NDArray[np.float64]:
        """(antenna, 3) uvw over time, as the bins count in a sum."""
        return np.average(self.antennas_m, axis=0, weights=self.bin_weights)

    @property
    def rad_per_m(self) -> float:
        """The phase of a path at the mean frequency."""
        return float(2 * np.pi * self.freq_hz.mean() / SPEED_OF_LIGHT_M_S)

    def thinned(self, n_bands: int) -> "Sample":
        """A few of the bands that have data, spread evenly."""
        bands = pick_evenly(np.flatnonzero(self.values.any(axis=(1, 2, 3))), n_bands)
        values, amplitudes = self.values[bands], self.amplitudes[bands]
        return replace(self, values=values, freq_hz=self.freq_hz[bands], amplitudes=amplitudes)

    def corrected(self, phases: NDArray[np.complex64]) -> "Sample":
        """With gains (band, polarisation, antenna) of modulus 1 or 0 taken out."""
        first, second = antenna_pairs(phases.shape[2])
        turn = phases[..., first] * phases[..., second].conj()
        return replace(self, values=self.values * turn[:, :, None])

    def summed(self, offset: NDArray[np.float64], n_groups: int = 1) -> NDArray[np.complex64]:
        """(group, band, polarisation, baseline) sums over time, phased to a direction.

        Two groups take the quarters of the stretch in turn.
        """
        n_bins = len(self.time_s)
        groups = 2 * n_groups * np.arange(n_bins) // n_bins % n_groups
        return _sum_over_time(self.values, self._delays_s(offset), self.freq_hz, groups, n_groups)

    def series(
        self, offset: NDArray[np.float64], phases: NDArray[np.complex64]
    ) -> NDArray[np.complex64]:
        """(bin, baseline) sums over bands and polarisations, corrected and phased to an offset."""
        return _sum_over_bands(self.values, self._delays_s(offset), self.freq_hz, phases)

    def _delays_s(self, offset: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.antennas_m @ from_phase_centre(offset) / SPEED_OF_LIGHT_M_S


def read_sample(source: VisibilitySource, steps: NDArray[np.int64], radius: float) -> Sample:
    """Read a bounded number of the steps, in time bins spread over them all."""
    setup = source.setup
    n_bands, n_hands, _, n_baselines = setup.shape
    n_bins = np.clip(_MOST_VALUES // (n_bands * n_hands * n_baselines), _FEWEST_BINS, _MOST_BINS)
    length = math.ceil(len(steps) / n_bins)
    bins = [
        run[start : start + min(length, _MOST_STEPS_A_BIN)]
        for run in np.split(steps, np.flatnonzero(np.diff(setup.scan[steps])) + 1)
        for start in range(0, len(run), length)
    ]
    bins = [bins[index] for index in pick_evenly(range(len(bins)), 2 * n_bins)]
    chosen = np.concatenate(bins)
    bin_of_step = np.repeat(np.arange(len(bins)), [len(one) for one in bins])
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)

    values = np.empty((n_bands, n_hands, len(bins), n_baselines), np.complex64)
    amplitudes = np.empty((n_bands, n_hands, setup.n_antennas), np.float32)
    for band, hand in np.ndindex(n_bands, n_hands):
        parts = [source.read(band, hand, int(run[0]), int(run[-1]) + 1) for run in runs]
        data, weight = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        amplitudes[band, hand] = measure_amplitudes(data, weight)
        values[band, hand] = _bin_steady_steps(data, weight, amplitudes[band, hand], bin_of_step)
    time_s = np.array([setup.mjd[one].mean() - setup.mjd[0] for one in bins]) * SECONDS_PER_DAY
    antennas_m = _place_antennas_m(source, bins, time_s)
    values *= _favour_compact_sources(values, antennas_m)
    return Sample(values, antennas_m, time_s, setup.freq_hz, amplitudes, radius)


def _place_antennas_m(
    source: VisibilitySource, bins: list[NDArray[np.int64]], time_s: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(bin, antenna, 3). Rows without uvw, as flagged ones often are, take their neighbours'."""
    ends_m = np.array([[source.read_uvw(int(step)) for step in one[[0, -1]]] for one in bins])
    known = (np.abs(ends_m).sum(axis=3) > 0).all(axis=1)
    uvw_m = ends_m.mean(axis=1)
    uvw_m[~known] = np.nan
    for baseline in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        good, track_m = known[:, baseline], uvw_m[:, baseline]
        for axis in range(3):
            track_m[:, axis] = np.interp(time_s, time_s[good], track_m[good, axis])
    antennas_m = antenna_uvw_m(uvw_m)
    return antennas_m - antennas_m.mean(axis=1, keepdims=True)


def _bin_steady_steps(
    data: NDArray[np.complex64],
    weight: NDArray[np.float32],
    amplitudes: NDArray[np.float32],
    bin_of_step: NDArray[np.int64],
) -> NDArray[np.complex64]:
    """(bin, baseline) of rms near 1. Steps and baselines with excess power are weighted down."""
    first, second = antenna_pairs(len(amplitudes))
    gains = amplitudes[first] * amplitudes[second]
    squares = data.real**2 + data.imag**2
    power = squares @ gains**-2 / np.maximum(np.count_nonzero(weight, axis=1), 1)
    by_bin = bin_of_step == np.arange(bin_of_step[-1] + 1)[:, None]
    if not power.any():
        return np.zeros((len(by_bin), len(gains)), np.complex64)
    steady = _STEADY_POWER * np.quantile(power[power > 0], 0.25)
    by_bin = (by_bin * (steady / np.maximum(power, steady)) ** 2).astype(np.float32)
    binned = (by_bin @ data.view(np.float32)).view(np.complex64) / gains
    power = np.mean(binned.real**2 + binned.imag**2, axis=0)
    typical = np.median(power[power > 0])
    return binned * (np.sqrt(typical) / np.maximum(power, typical))


def _favour_compact_sources(
    values: NDArray[np.complex64], antennas_m: NDArray[np.float64]
) -> NDArray[np.float32]:
    """(baseline,) weights: low where the sky is brighter than on most, and in a crowded core.

    Extended emission has phases of its own, and a core's antennas all see the same confusion.
    """
    quarters = np.array_split(values, 4, axis=2)
    power = np.sum([np.abs(quarter.sum(axis=2)) ** 2 for quarter in quarters], axis=(0, 1, 2))
    if not np.any(power):
        return np.ones(values.shape[3], np.float32)
    typical = np.median(power[power > 0])
    at_m = antennas_m[len(antennas_m) // 2]
    apart_m = np.linalg.norm(at_m[:, None] - at_m, axis=-1)
    crowd = np.sum(apart_m <= _NEIGHBOURHOOD * np.sqrt(np.mean(apart_m**2)), axis=1)
    first, second = antenna_pairs(len(at_m))
    return (typical / np.maximum(power, typical) / np.sqrt(crowd[first] * crowd[second])).astype(
        np.float32
    )


@kernel
def _fill_voltages(
    delay_s: NDArray[np.float64], freq_hz: float, voltage: NDArray[np.complex64]
) -> None:
    for antenna in range(len(voltage)):
        turns = delay_s[antenna] * freq_hz
        angle = np.float32(2 * np.pi * (turns - np.rint(turns)))
        voltage[antenna] = complex(math.cos(angle), math.sin(angle))


@kernel
def _add_corrected(
    row: NDArray[np.complex64], voltage: NDArray[np.complex64], total: NDArray[np.complex64]
) -> None:
    """Add row(i, j) voltage[i] conj(voltage[j]) to the total."""
    start = 0
    for i in range(len(voltage) - 1):
        left, later, given, out = voltage[i], voltage[i + 1 :], row[start:], total[start:]
        for j in range(len(later)):
            out[j] += given[j] * (left * np.conj(later[j]))
        start += len(later)


@kernel
def _sum_over_time(
    values: NDArray[np.complex64],
    delay_s: NDArray[np.float64],
    freq_hz: NDArray[np.float64],
    groups: NDArray[np.int64],
    n_groups: int,
) -> NDArray[np.complex64]:
    n_bands, n_hands, n_bins, n_baselines = values.shape
    total = np.zeros((n_groups, n_bands, n_hands, n_baselines), np.complex64)
    voltage = np.empty(delay_s.shape[1], np.complex64)
    for band, time in np.ndindex(n_bands, n_bins):
        _fill_voltages(delay_s[time], freq_hz[band], voltage)
        for hand in range(n_hands):
            _add_corrected(values[band, hand, time], voltage, total[groups[time], band, hand])
    return total


@kernel
def _sum_over_bands(
    values: NDArray[np.complex64],
    delay_s: NDArray[np.float64],
    freq_hz: NDArray[np.float64],
    phases: NDArray[np.complex64],
) -> NDArray[np.complex64]:
    n_bands, n_hands, n_bins, n_baselines = values.shape
    total = np.zeros((n_bins, n_baselines), np.complex64)
    voltage = np.empty(delay_s.shape[1], np.complex64)
    for band, time in np.ndindex(n_bands, n_bins):
        _fill_voltages(delay_s[time], freq_hz[band], voltage)
        for hand in range(n_hands):
            _add_corrected(values[band, hand, time], voltage * phases[band, hand], total[time])
    return total
