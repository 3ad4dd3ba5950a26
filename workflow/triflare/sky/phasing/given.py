"""Test the phases as they are given, on the brightest peak of an image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.optimize import minimize
from scipy.special import i0e

from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.phasing.gains import sum_by_antenna
from triflare.sky.phasing.sample import Sample

_REACH = 2.4  # of the main lobe, in half-power radii
_IMAGED_BANDS, _MOST_PIXELS, _N_PEAKS = 16, 2048, 4
_IMAGED_BASELINES = 0.75  # the share, from the shortest up
_N_PARTS = 4  # of the band, each of which must be right
LEAST_CONTRAST, MOST_CHANCE = 7.0, 1e-3


@dataclass(frozen=True)
class Peak:
    """How well the antennas agree on the image's brightest source."""

    offset: NDArray[np.float64]  # (2,) direction cosines
    amplitude: float  # summed over the sample
    contrast: float  # over the rms of the image
    chance: float  # that random antenna phases would agree as well somewhere in the image
    coherence: float  # of the antennas, in each part of the band and each polarisation

    @property
    def is_real(self) -> bool:
        return self.contrast > LEAST_CONTRAST and self.chance < MOST_CHANCE


def in_beam(offset: NDArray[np.float64], radius: float) -> NDArray[np.bool_]:
    """(...) whether offsets (..., 2) lie in the main lobe."""
    return np.linalg.norm(offset, axis=-1) <= _REACH * radius


def examine_peak(sample: Sample, centre: ArrayLike = (0, 0)) -> Peak:
    """Each antenna's phase is that of the sum of its baselines, phased to the peak.

    The coherence is (mean cos phase)^2.
    """
    few = sample.thinned(_IMAGED_BANDS)
    starts, rms, n_beams = _image_peaks(few, np.asarray(centre, float))
    height, offset = max((_climb(few, start) for start in starts), key=lambda top: top[0])
    sums = sample.summed(offset)[0]
    parts = np.array([part.sum(axis=0) for part in np.array_split(sums, min(_N_PARTS, len(sums)))])
    by_antenna = sum_by_antenna(parts)  # (part, polarisation, antenna)
    whole = by_antenna.sum(axis=(0, 1))
    return Peak(
        offset,
        amplitude=float(sums.real.sum(dtype=float)),
        contrast=height / rms,
        chance=n_beams * chance_of_alignment(_mean_cosine(whole), int(np.count_nonzero(whole)) - 1),
        coherence=max(_mean_cosine(by_antenna), 0) ** 2,
    )


def chance_of_alignment(mean_cosine: float, n_phases: int) -> float:
    """That N random phases reach a mean cosine r: exp(-N max over k of (k r - ln I0(k)))."""
    tilts = np.geomspace(0.1, 1000, 100)
    rate = np.max(tilts * (mean_cosine - 1) - np.log(i0e(tilts)), initial=0)
    return float(np.exp(-n_phases * rate))


def measure_focus(sample: Sample, phases: NDArray[np.complex64]) -> float:
    """The summed height of the image's brightest peaks, once phases are taken out."""
    few = sample.corrected(phases).thinned(_IMAGED_BANDS)
    return sum(_climb(few, start)[0] for start in _image_peaks(few, np.zeros(2))[0])


def _mean_cosine(sums: NDArray[np.complex64]) -> float:
    return float(np.cos(np.angle(sums[sums != 0])).mean())


def _image_peaks(
    sample: Sample, centre: NDArray[np.float64]
) -> tuple[list[NDArray[np.float64]], float, int]:
    """The highest peaks of a quick image, its rms as if of all baselines, and its count of beams.

    The array is taken as the plane w = a u + b v, which moves a source by (a, b) (n - 1).
    """
    reach = min(_REACH * sample.radius, 1, _MOST_PIXELS / 6 / np.quantile(sample.lengths, 0.1))
    longest = (
        np.quantile(sample.lengths, _IMAGED_BASELINES) * sample.freq_hz[-1] / sample.freq_hz.mean()
    )
    n = min(fft.next_fast_len(int(6 * reach * longest) + 64), _MOST_PIXELS)
    uvw_m, values = sample.baselines_m.reshape(-1, 3), sample.values.sum(axis=1).ravel()
    towards = from_phase_centre(centre)
    if centre.any():
        values = (
            values
            * np.exp(
                -2j * np.pi * np.outer(sample.freq_hz / SPEED_OF_LIGHT_M_S, uvw_m @ towards)
            ).ravel()
        )
    tilt = np.linalg.lstsq(uvw_m[:, :2], uvw_m[:, 2], rcond=1e-3)[0]
    cells_per_m = 2 * reach * sample.freq_hz / SPEED_OF_LIGHT_M_S
    u, v = (
        np.rint(np.outer(cells_per_m, axis_m)).astype(np.int32).ravel() for axis_m in uvw_m.T[:2]
    )
    kept = (np.abs(u) < n // 3) & (np.abs(v) < n // 3)
    grid = np.zeros(n * n, np.complex64)
    np.add.at(grid, u[kept] % n * n + v[kept] % n, values[kept])
    image = fft.fft2(grid.reshape(n, n)).real
    imaged_power = np.sum(np.abs(values[kept]) ** 2)
    rms = (
        image.std() * np.sqrt(np.sum(np.abs(values) ** 2) / imaged_power)
        if imaged_power
        else np.inf
    )
    peaks = []
    for _ in range(_N_PEAKS):
        row, column = np.unravel_index(image.argmax(), image.shape)
        image[np.ix_((row + np.arange(-3, 4)) % n, (column + np.arange(-3, 4)) % n)] = -np.inf
        offset = seen = centre + 2 * reach * fft.fftfreq(n)[[row, column]]
        for _ in range(8):
            offset = seen - tilt * (from_phase_centre(offset) - towards)[2]
        peaks.append(offset)
    return peaks, float(rms), n * n


def _climb(sample: Sample, start: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """The height and the offset of the top of a peak, with all the baselines."""
    unit = np.ones(sample.amplitudes.shape, np.complex64)
    series = sample.series(start, unit).ravel()
    slopes = sample.baselines_m.reshape(-1, 3) @ path_gradient(start) * sample.rad_per_m
    shift = best_shift(series, slopes)
    return float(sample.series(start + shift, unit).real.sum()), start + shift


def path_gradient(offset: NDArray[np.float64]) -> NDArray[np.float64]:
    """(3, 2): the change of (l, m, n) with l and m."""
    return np.vstack([np.eye(2), -offset / max(1 + from_phase_centre(offset)[2], 0.1)])


def best_shift(values: NDArray[np.complex64], slopes: NDArray[np.float64]) -> NDArray[np.float64]:
    """(2,) the nearest shift s that maximises Re sum of values exp(-i slopes . s)."""
    scale, total = np.sqrt(np.mean(slopes**2)), np.abs(values).sum()
    if not scale * total:
        return np.zeros(2)
    values, slopes = values / total, (slopes / scale).astype(np.float32)

    def loss(shift: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        angle = slopes @ shift.astype(np.float32)
        turned = values * (np.cos(angle) - 1j * np.sin(angle))
        return -turned.real.sum(dtype=float), -(turned.imag @ slopes).astype(float)

    return (
        minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", options={"maxfun": 30}).x / scale
    )
