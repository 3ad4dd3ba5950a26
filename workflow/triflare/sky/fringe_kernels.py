"""Exact Fourier sums between point sources and visibilities, with baselines as the vector lanes.

Over evenly spaced sub-bands a fringe obeys z[k + 1] = 2 cos(theta) z[k] - z[k - 1], where theta is
its turn from one to the next. So sines are needed only once for each run of sub-bands.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, cos_sin, load, splat, store, zero_vectors

_DIRECTIONS_AT_ONCE = 32  # keeps their sums in the cache


@kernel
def add_fringes(
    geometry: NDArray, runs: NDArray, directions: NDArray, flux: NDArray, out: NDArray
) -> None:
    """Add sources to the (band, baseline) visibilities of one step.

    geometry: (7, padded baseline) uvw in light-seconds, its change within the step, and a weight.
    runs: (run, 6) first and stop band; first frequency, spacing and bandwidth in Hz; and the
    number of frequencies that a sub-band averages.
    directions: (source, 3) l, m and n - 1. flux: (source, band).
    """
    n_bands, n_baselines = out.shape
    sums = zero_vectors(n_bands, 2)
    for first in range(0, n_baselines, LANES):
        sums[:] = 0
        for source in range(len(directions)):
            delay, drift = _delays(geometry, first, directions[source])
            for run in runs:
                real, imag, last_real, last_imag, twice_cosine, _ = _start_run(delay, drift, run)
                for band in range(np.int64(run[0]), np.int64(run[1])):
                    level = flux[source, np.uint64(band)]
                    store(sums, (band, 0), load(sums, (band, 0)) + level * real)
                    store(sums, (band, 1), load(sums, (band, 1)) + level * imag)
                    real, last_real = twice_cosine * real - last_real, real
                    imag, last_imag = twice_cosine * imag - last_imag, imag
        for band in range(n_bands):
            row = out[band, first : first + LANES]
            for lane in range(len(row)):
                row[lane] += complex(sums[band, 0, lane], sums[band, 1, lane])


@kernel
def sum_fringes(
    geometry: NDArray,
    runs: NDArray,
    directions: NDArray,
    values: NDArray,
    sums: NDArray,
    moments: NDArray,
) -> None:
    """Phase the (band, baseline) values of one step to each direction, and add them up.

    Fills `sums`, (direction, band), with the real parts. `moments`, (direction, 4), gets the
    imaginary parts times u, v and w in wavelengths, and the weights times the squared smearing.
    """
    n_bands, n_baselines = values.shape
    n_strips = -(-n_baselines // LANES)
    planes = zero_vectors(n_strips * n_bands, 2)
    for band in range(n_bands):
        for strip in range(n_strips):
            row, plane = values[band, strip * LANES : (strip + 1) * LANES], strip * n_bands + band
            for lane in range(len(row)):
                planes[plane, 0, lane], planes[plane, 1, lane] = row[lane].real, row[lane].imag
    lanes = zero_vectors(min(len(directions), _DIRECTIONS_AT_ONCE), n_bands + 4)
    for start in range(0, len(directions), _DIRECTIONS_AT_ONCE):
        group = directions[start : start + _DIRECTIONS_AT_ONCE]
        lanes[:] = 0
        for strip in range(n_strips):
            strip_planes = planes[strip * n_bands : (strip + 1) * n_bands]
            for index in range(len(group)):
                _sum_strip(geometry, runs, strip * LANES, group[index], strip_planes, lanes[index])
        for index in range(len(group)):
            for band in range(n_bands):
                sums[start + index, band] = lanes[index, band].sum()
            for moment in range(4):
                moments[start + index, moment] = lanes[index, n_bands + moment].sum()


@kernel
def _sum_strip(
    geometry: NDArray, runs: NDArray, first: int, direction: NDArray, planes: NDArray, out: NDArray
) -> None:
    n_bands = len(planes)
    delay, drift = _delays(geometry, first, direction)
    quadrature = response = splat(0)
    for run in runs:
        real, imag, last_real, last_imag, twice_cosine, smearing = _start_run(delay, drift, run)
        plus = minus = splat(0)
        for band in range(np.int64(run[0]), np.int64(run[1])):
            value_real, value_imag = load(planes, (band, 0)), load(planes, (band, 1))
            store(out, (band,), load(out, (band,)) + value_real * real + value_imag * imag)
            plus += value_imag * real
            minus += value_real * imag
            real, last_real = twice_cosine * real - last_real, real
            imag, last_imag = twice_cosine * imag - last_imag, imag
        quadrature += (plus - minus) * _middle_hz(run)
        response += smearing * smearing * ((run[1] - run[0]) / n_bands)
    for axis in range(4):
        term = load(geometry, (axis if axis < 3 else 6, first))
        term *= quadrature if axis < 3 else response
        store(out, (n_bands + axis,), load(out, (n_bands + axis,)) + term)


@kernel
def _delays(geometry: NDArray, first: int, direction: NDArray) -> tuple:
    """The source's delay on LANES baselines, and its change within the step, in seconds."""
    delay = drift = splat(0)
    for axis in range(3):
        delay += load(geometry, (axis, first)) * direction[axis]
        drift += load(geometry, (3 + axis, first)) * direction[axis]
    return delay, drift


@kernel
def _middle_hz(run: NDArray) -> float:
    return run[2] + run[3] * (run[1] - run[0] - 1) / 2


@kernel
def _start_run(delay: NDArray, drift: NDArray, run: NDArray) -> tuple:
    """The smeared fringe in the run's first sub-band and in the one before; 2 cos(theta); and the
    smearing, sin(x) / (k sin(x / k)) sinc(frequency x drift), with x = pi bandwidth x delay."""
    across, along = delay * (run[4] / 2) + 1e-9, drift * (_middle_hz(run) / 2) + 1e-9
    below = cos_sin(across / run[5])[1] * run[5]
    smearing = cos_sin(across)[1] * below / (below * below + 1e-10 * across * across)
    smearing *= cos_sin(along)[1] / (along * (2 * np.pi))
    real, imag = cos_sin(delay * run[2])
    real, imag = real * smearing, imag * smearing
    cosine, sine = cos_sin(delay * run[3])
    last_real, last_imag = real * cosine + imag * sine, imag * cosine - real * sine
    return real, imag, last_real, last_imag, cosine + cosine, smearing
