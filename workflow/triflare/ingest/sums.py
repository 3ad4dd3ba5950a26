"""Weighted sums of a file's valid samples into sub-bands: the one pass over the raw data.

Each row is weighed into a scratch that stays in the first-level cache, and then summed from it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, store, where_greater, zero_vectors
from triflare.ingest.intrinsics import fold, prefetch
from triflare.ingest.reader import FitsGroups, RawSamples

MAX_POLARISATIONS = 4
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_INFINITY = np.float32(np.inf)
_ZERO = np.float32(0)


class Routes(NamedTuple):
    """Where the channels and polarisations of each window of a file go."""

    first_run: NDArray[np.int64]  # (window + 1,) into runs
    runs: NDArray[np.int64]  # (run, 3) start channel, stop channel, sub-band
    column: NDArray[np.int64]  # (window, hand) its place in the file's polarisations, or -1


class Placement(NamedTuple):
    """Where rows go, each (row,)."""

    cell: NDArray[np.int64]  # step * baselines + baseline, or -1 to leave the row out
    window: NDArray[np.int64]
    sign: NDArray[np.float32]  # -1 to conjugate

    def between(self, start: int, stop: int) -> "Placement":
        return Placement(self.cell[start:stop], self.window[start:stop], self.sign[start:stop])


class _Target(NamedTuple):
    placement: Placement
    routes: Routes
    sums: NDArray[np.complex64]  # (band, hand, cell)
    weights: NDArray[np.float32]
    floor: np.float32  # a sample is missing unless |real| + |imaginary| is above this


def route_channels(bands: Sequence[NDArray[np.int64]], column: NDArray[np.int64]) -> Routes:
    """From each window's (channel,) sub-bands, with -1 for a channel that is left out."""
    runs = []
    for band in bands:
        edges = np.flatnonzero(np.diff(band, prepend=-2, append=-2))
        table = np.stack([edges[:-1], edges[1:], band[edges[:-1]]], axis=1)
        runs.append(table[table[:, 2] >= 0])
    return Routes(np.cumsum([0, *map(len, runs)]), np.concatenate(runs), column)


class Sums:
    """Sums over (band, hand, step, baseline) that end as weighted means."""

    def __init__(self, shape: tuple[int, int, int, int]) -> None:
        self._data = np.zeros(shape, np.complex64)
        self._weight = np.zeros(shape, np.float32)

    def add(
        self,
        samples: RawSamples | FitsGroups,
        placement: Placement,
        routes: Routes,
        zeros_are_data: bool,
    ) -> None:
        """Add the samples of the rows of `placement`."""
        n_rows, planes = len(samples[0]), (*self._data.shape[:2], -1)
        sums = self._data.reshape(planes), self._weight.reshape(planes)
        target = _Target(placement, routes, *sums, np.float32(-1 if zeros_are_data else 0))
        if isinstance(samples, FitsGroups):
            _add_groups(*samples, target)
            return
        if samples.data.shape[2] == 3:  # the polarisations must divide a vector evenly
            samples = RawSamples._make(np.pad(array, [(0, 0), (0, 0), (0, 1)]) for array in samples)
        data = samples.data.view(np.float32).reshape(n_rows, -1)
        flags = samples.flags.view(np.uint8).reshape(n_rows, -1)
        weights = samples.weights.reshape(n_rows, -1)
        for array in (data, flags, weights):
            array.flags.writeable = False  # so that one compiled kernel serves every source
        _add_samples(data, flags, weights, samples.data.shape[2], target)

    def finish(self) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """The means and their weights, valid until `clear`."""
        _divide(self._data.view(np.float32).reshape(-1), self._weight.reshape(-1))
        return self._data, self._weight

    def clear(self) -> None:
        for array in (self._data, self._weight):
            array.view(np.uint8).fill(0)


@kernel
def _weigh(
    real: np.float32, imag: np.float32, weight: np.float32, floor: np.float32
) -> tuple[np.float32, ...]:
    """A sample times its weight, and the weight; zeros if it is missing."""
    size = abs(real) + abs(imag)
    valid = (weight > _ZERO) & (weight < _INFINITY) & (size > floor) & (size < _INFINITY)
    return (
        real * weight if valid else _ZERO,
        imag * weight if valid else _ZERO,
        weight if valid else _ZERO,
    )


@kernel
def _from_big_endian(word: int) -> np.float32:
    swapped = (word >> 24) | ((word >> 8) & 0xFF00) | ((word & 0xFF00) << 8) | (word << 24)
    return np.uint32(swapped).view(np.float32)


@kernel
def _spread(weights: NDArray, out: NDArray) -> NDArray:
    """Repeat a row's (polarisation,) weights over its channels."""
    for lane in range(LANES):
        out[lane] = weights[lane & (len(weights) - 1)]
    pattern = load(out, (0,))
    for i in range(LANES, len(out) - LANES, LANES):
        store(out, (i,), pattern)
    return out


@kernel
def _add_samples(
    data: NDArray, flags: NDArray, weights: NDArray, n_columns: int, target: _Target
) -> None:
    n_samples = flags.shape[1]
    scratch = _make_scratch(n_samples)
    real, imag, weight = scratch[0], scratch[1], scratch[2]
    spread = np.empty(n_samples + LANES, np.float32)
    for row in range(len(data)):
        if target.placement.cell[row] < 0:
            continue
        given = weights[row] if weights.shape[1] == n_samples else _spread(weights[row], spread)
        for i in range(n_samples):
            real[i], imag[i], weight[i] = _weigh(
                data[row, 2 * i],
                data[row, 2 * i + 1],
                given[i] * np.float32(flags[row, i] == 0),
                target.floor,
            )
        ahead = _after(data, row), _after(data, row) + 4 * n_samples, _after(weights, row)
        _add_row(scratch, n_columns, target, row, ahead)


@kernel
def _add_groups(words: NDArray, n_parameters: int, n_columns: int, target: _Target) -> None:
    n_samples = (words.shape[1] - n_parameters) // 3
    scratch = _make_scratch(n_samples)
    real, imag, weight = scratch[0], scratch[1], scratch[2]
    for row in range(len(words)):
        if target.placement.cell[row] < 0:
            continue
        triples = words[row, n_parameters:]
        for i in range(n_samples):
            real[i], imag[i], weight[i] = _weigh(
                _from_big_endian(triples[3 * i]),
                _from_big_endian(triples[3 * i + 1]),
                _from_big_endian(triples[3 * i + 2]),
                target.floor,
            )
        following = _after(words, row)
        ahead = following, following + 4 * n_samples, following + 8 * n_samples
        _add_row(scratch, n_columns, target, row, ahead)


@kernel
def _make_scratch(n_samples: int) -> NDArray:
    """(3, sample), with room to load past the last sample and then one spare vector."""
    return zero_vectors(3, n_samples // LANES + 3).reshape(3, -1)


@kernel
def _after(array: NDArray, row: int) -> np.int64:
    """The address of the next row."""
    return np.int64(array.ctypes.data) + (row + 1) * array.strides[0]


@kernel
def _add_row(
    scratch: NDArray, n_columns: int, target: _Target, row: int, ahead: tuple[np.int64, ...]
) -> None:
    """Add one weighed row to its cell, while the three thirds of the next come from memory."""
    placement, routes, sums, sum_weights, _ = target
    cell, window, sign = np.uint64(placement.cell[row]), placement.window[row], placement.sign[row]
    spare = scratch.shape[1] - LANES
    lane_numbers = load(_LANE_NUMBERS, (0,))
    for run in range(routes.first_run[window], routes.first_run[window + 1]):
        start, stop = routes.runs[run, 0] * n_columns, routes.runs[run, 1] * n_columns
        real = imag = weight = splat(0)
        for i in range(start, stop, LANES):
            for address in ahead:
                prefetch(address + 4 * i)
            real += where_greater(stop - i, lane_numbers, load(scratch, (0, i)), 0)
            imag += where_greater(stop - i, lane_numbers, load(scratch, (1, i)), 0)
            weight += where_greater(stop - i, lane_numbers, load(scratch, (2, i)), 0)
        store(scratch, (0, spare), fold(real, imag, weight, n_columns))
        band = np.uint64(routes.runs[run, 2])
        for hand in range(routes.column.shape[1]):
            lane = spare + routes.column[window, hand]
            if lane >= spare:
                sums[band, hand, cell] += np.complex64(
                    complex(scratch[0, np.uint64(lane)], sign * scratch[0, np.uint64(lane + 4)])
                )
                sum_weights[band, hand, cell] += scratch[0, np.uint64(lane + 8)]


@kernel
def _divide(sums: NDArray, weights: NDArray) -> None:
    for i in range(len(weights)):
        real, imag = sums[2 * i] / weights[i], sums[2 * i + 1] / weights[i]
        valid = (abs(real) + abs(imag) < _INFINITY) & (weights[i] < _INFINITY)
        sums[2 * i] = real if valid else _ZERO
        sums[2 * i + 1] = imag if valid else _ZERO
        weights[i] = weights[i] if valid else _ZERO
