"""Exact Fourier sums between point sources and visibilities, with baselines as the vector lanes.

Over evenly spaced sub-bands a fringe obeys z[k + 1] = 2 cos(theta) z[k] - z[k - 1], where theta is
its turn from one to the next. So sines are needed only once for each run of sub-bands. The inner
loops follow two directions at once, since each step of the recurrence waits for the last, and take
no views of arrays, since counting their references would cost more than the sums.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import (
    LANES,
    cos_sin,
    interleave,
    load,
    splat,
    store,
    unzip,
    zero_vectors,
)

_AT_ONCE = 16  # directions; keeps their sums in the cache
_FIRST, _STOP, _FIRST_HZ, _SPACING_HZ, _BANDWIDTH_HZ, _AVERAGED = range(6)  # of a run
_REAL, _IMAG, _LAST_REAL, _LAST_IMAG, _TWICE_COSINE, _SMEARING = range(6)  # of its start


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
    sums, starts = zero_vectors(n_bands, 2), zero_vectors(_AT_ONCE * len(runs), 6)
    floats = out.view(np.float32)
    for first in range(0, n_baselines, LANES):
        _load_strip(floats, first, sums, 0)
        for start in range(0, len(directions), _AT_ONCE):
            stop = min(start + _AT_ONCE, len(directions))
            _start_runs(geometry, runs, first, directions, start, stop, starts)
            for index in range(0, stop - start, 2):
                source, partner = start + index, min(start + index + 1, stop - 1)
                for run in range(len(runs)):
                    one, other = _fringe(starts, run, index), _fringe(starts, run, index + 1)
                    for band in range(np.uint64(runs[run, _FIRST]), np.uint64(runs[run, _STOP])):
                        level, next_level = flux[source, band], flux[partner, band]
                        real = load(sums, (band, 0)) + level * one[0] + next_level * other[0]
                        imag = load(sums, (band, 1)) + level * one[1] + next_level * other[1]
                        store(sums, (band, 0), real)
                        store(sums, (band, 1), imag)
                        one, other = _advance(one), _advance(other)
        _store_strip(sums, floats, first)


@partial(kernel, fastmath={"reassoc", "contract"})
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
    n_strips, floats = -(-n_baselines // LANES), values.view(np.float32)
    # Strips that only one group of directions reads need not be kept.
    stride = n_bands if len(directions) > _AT_ONCE else 0
    planes = zero_vectors((n_strips - 1) * stride + n_bands, 2)
    lanes = zero_vectors(min(len(directions) + 1, _AT_ONCE), n_bands + 4)
    starts = zero_vectors(_AT_ONCE * len(runs), 6)
    for start in range(0, len(directions), _AT_ONCE):
        stop = min(start + _AT_ONCE, len(directions))
        for strip in range(n_strips):
            if not start:
                _load_strip(floats, strip * LANES, planes, strip * stride)
            _start_runs(geometry, runs, strip * LANES, directions, start, stop, starts)
            arrays = planes, starts, lanes
            _sum_strip(geometry, runs, strip * LANES, strip * stride, stop - start, *arrays)
        for index in range(stop - start):
            for column in range(n_bands + 4):
                total = np.float32(0)
                for lane in range(LANES):
                    total += lanes[index, column, lane]
                store(lanes, (index, column), splat(0))
                if column < n_bands:
                    sums[start + index, column] = total
                else:
                    moments[start + index, column - n_bands] = total


@kernel
def _sum_strip(
    geometry: NDArray,
    runs: NDArray,
    first: int,
    origin: int,
    n_directions: int,
    planes: NDArray,
    starts: NDArray,
    out: NDArray,
) -> None:
    """The strip's sub-bands are the planes from `origin` on."""
    n_bands = out.shape[1] - 4
    for index in range(0, n_directions, 2):
        for run in range(len(runs)):
            low, high = runs[run, _FIRST], runs[run, _STOP]
            one, other = _fringe(starts, run, index), _fringe(starts, run, index + 1)
            plus = minus = next_plus = next_minus = splat(0)
            for band in range(np.int64(low), np.int64(high)):
                real, imag = load(planes, (origin + band, 0)), load(planes, (origin + band, 1))
                total = load(out, (index, band)) + real * one[0] + imag * one[1]
                next_total = load(out, (index + 1, band)) + real * other[0] + imag * other[1]
                store(out, (index, band), total)
                store(out, (index + 1, band), next_total)
                plus, next_plus = plus + imag * one[0], next_plus + imag * other[0]
                minus, next_minus = minus + real * one[1], next_minus + real * other[1]
                one, other = _advance(one), _advance(other)
            middle_hz = runs[run, _FIRST_HZ] + runs[run, _SPACING_HZ] * (high - low - 1) / 2
            for row, quadrature in (index, plus - minus), (index + 1, next_plus - next_minus):
                for axis in range(3):
                    term = load(geometry, (axis, first)) * (quadrature * middle_hz)
                    store(out, (row, n_bands + axis), load(out, (row, n_bands + axis)) + term)
                smearing = load(starts, (run * _AT_ONCE + row, _SMEARING))
                term = load(geometry, (6, first)) * smearing * smearing * ((high - low) / n_bands)
                store(out, (row, n_bands + 3), load(out, (row, n_bands + 3)) + term)


@kernel
def _fringe(starts: NDArray, run: int, index: int) -> tuple:
    """Its real and imaginary parts, those in the sub-band before, and 2 cos(theta)."""
    row = run * _AT_ONCE + index
    now = load(starts, (row, _REAL)), load(starts, (row, _IMAG))
    last = load(starts, (row, _LAST_REAL)), load(starts, (row, _LAST_IMAG))
    return (*now, *last, load(starts, (row, _TWICE_COSINE)))


@kernel
def _advance(fringe: tuple) -> tuple:
    real, imag, last_real, last_imag, twice_cosine = fringe
    ahead = twice_cosine * real - last_real, twice_cosine * imag - last_imag
    return (*ahead, real, imag, twice_cosine)


@kernel
def _start_runs(
    geometry: NDArray,
    runs: NDArray,
    first: int,
    directions: NDArray,
    start: int,
    stop: int,
    out: NDArray,
) -> None:
    """Fill (run x direction, 6) vectors, for the LANES baselines from `first` on.

    They are the smeared fringe in the run's first sub-band and in the one before; 2 cos(theta); and
    the smearing, sin(x) / (k sin(x / k)) sinc(frequency x drift), with x = pi bandwidth x delay.
    """
    for run in range(len(runs)):
        first_hz, spacing_hz = runs[run, _FIRST_HZ], runs[run, _SPACING_HZ]
        middle_hz = first_hz + spacing_hz * (runs[run, _STOP] - runs[run, _FIRST] - 1) / 2
        half_width_hz, averaged = runs[run, _BANDWIDTH_HZ] / 2, runs[run, _AVERAGED]
        for source in range(start, stop):
            delay = drift = splat(0)  # in seconds, and its change within the step
            for axis in range(3):
                delay += load(geometry, (axis, first)) * directions[source, axis]
                drift += load(geometry, (3 + axis, first)) * directions[source, axis]
            across, along = delay * half_width_hz + 1e-9, drift * (middle_hz / 2) + 1e-9
            below = cos_sin(across * (1 / averaged))[1] * averaged
            smearing = cos_sin(across)[1] * below * cos_sin(along)[1]
            smearing /= (below * below + 1e-10 * across * across) * (along * (2 * np.pi))
            real, imag = cos_sin(delay * first_hz)
            real, imag = real * smearing, imag * smearing
            cosine, sine = cos_sin(delay * spacing_hz)
            row = run * _AT_ONCE + source - start
            store(out, (row, _REAL), real)
            store(out, (row, _IMAG), imag)
            store(out, (row, _LAST_REAL), real * cosine + imag * sine)
            store(out, (row, _LAST_IMAG), imag * cosine - real * sine)
            store(out, (row, _TWICE_COSINE), cosine + cosine)
            store(out, (row, _SMEARING), smearing)
        for part in range(6 * ((stop - start) % 2)):  # the last one's partner is nothing
            store(out, (run * _AT_ONCE + stop - start, part), splat(0))


@kernel
def _load_strip(floats: NDArray, first: int, planes: NDArray, origin: int) -> None:
    """From (band, baseline x 2) to the (band, 2) vectors at `origin`, padded with 0."""
    n_lanes = min(LANES, floats.shape[1] // 2 - first)
    for band in range(len(floats)):
        real = imag = splat(0)
        if n_lanes == LANES:
            low, high = load(floats, (band, 2 * first)), load(floats, (band, 2 * first + LANES))
            real, imag = unzip(low, high)
        store(planes, (origin + band, 0), real)
        store(planes, (origin + band, 1), imag)
        for index in range(2 * (n_lanes % LANES)):
            planes[origin + band, index % 2, index // 2] = floats[band, 2 * first + index]


@kernel
def _store_strip(planes: NDArray, floats: NDArray, first: int) -> None:
    """The inverse of `_load_strip`."""
    n_lanes = min(LANES, floats.shape[1] // 2 - first)
    for band in range(len(floats)):
        if n_lanes == LANES:
            low, high = interleave(load(planes, (band, 0)), load(planes, (band, 1)))
            store(floats, (band, 2 * first), low)
            store(floats, (band, 2 * first + LANES), high)
        for index in range(2 * (n_lanes % LANES)):
            floats[band, 2 * first + index] = planes[band, index % 2, index // 2]
