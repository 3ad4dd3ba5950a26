"""Weighted sums of a file's valid samples into sub-bands: the one pass over the raw data.

Each row is weighed into a scratch that stays in the first-level cache, and then summed from it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.simd import LANES, kernel, load, splat, store, where_greater, zero_vectors
from triflare.ingest.reader import FitsGroups, Samples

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
        planes = (*shape[:2], -1)
        self._out = self._data.view(np.float32).reshape(planes), self._weight.reshape(planes)

    def add(self, samples: Samples | FitsGroups, placement: Placement, routes: Routes) -> int:
        """Add samples, which are the first rows of `placement`. Returns how many there were."""
        n_rows = len(samples[0])
        if isinstance(samples, FitsGroups):
            _add_groups(*samples, *placement, *routes, *self._out)
            return n_rows
        if samples.data.shape[2] == 3:  # the polarisations must divide a vector evenly
            samples = Samples(*(np.pad(array, [(0, 0), (0, 0), (0, 1)]) for array in samples))
        data = samples.data.view(np.float32).reshape(n_rows, -1)
        flags = samples.flags.view(np.uint8).reshape(n_rows, -1)
        weights = samples.weights.reshape(n_rows, -1)
        for array in (data, flags, weights):
            array.flags.writeable = False  # so that one compiled kernel serves every source
        _add_samples(data, flags, weights, samples.data.shape[2], *placement, *routes, *self._out)
        return n_rows

    def finish(self) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """The means and their weights, valid until `clear`."""
        _divide(self._out[0].reshape(-1), self._out[1].reshape(-1))
        return self._data, self._weight

    def clear(self) -> None:
        for array in self._out:
            array.view(np.uint8).fill(0)


@kernel
def _weigh(real: float, imag: float, weight: float) -> tuple[float, float, float]:
    """A sample times its weight, and the weight; zeros if it is missing."""
    size = abs(real) + abs(imag)
    valid = (weight > _ZERO) & (weight < _INFINITY) & (size > _ZERO) & (size < _INFINITY)
    return (
        real * weight if valid else _ZERO,
        imag * weight if valid else _ZERO,
        weight if valid else _ZERO,
    )


@kernel
def _from_big_endian(word: int) -> float:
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
    data: NDArray,
    flags: NDArray,
    weights: NDArray,
    n_columns: int,
    cell: NDArray,
    window: NDArray,
    sign: NDArray,
    first_run: NDArray,
    runs: NDArray,
    column: NDArray,
    sums: NDArray,
    sum_weights: NDArray,
) -> None:
    n_samples = flags.shape[1]
    scratch = zero_vectors(3, n_samples // LANES + 3).reshape(3, -1)
    real, imag, weight = scratch[0], scratch[1], scratch[2]
    spread = np.empty(n_samples + LANES, np.float32)
    for row in range(len(data)):
        if cell[row] < 0:
            continue
        given = weights[row] if weights.shape[1] == n_samples else _spread(weights[row], spread)
        values, flagged = data[row], flags[row]
        for i in range(n_samples):
            real[i], imag[i], weight[i] = _weigh(
                values[2 * i], values[2 * i + 1], given[i] * np.float32(flagged[i] == 0)
            )
        own = window[row]
        own_runs = runs[first_run[own] : first_run[own + 1]]
        _add_row(scratch, n_columns, cell[row], sign[row], own_runs, column[own], sums, sum_weights)


@kernel
def _add_groups(
    words: NDArray,
    n_parameters: int,
    n_columns: int,
    cell: NDArray,
    window: NDArray,
    sign: NDArray,
    first_run: NDArray,
    runs: NDArray,
    column: NDArray,
    sums: NDArray,
    sum_weights: NDArray,
) -> None:
    n_samples = (words.shape[1] - n_parameters) // 3
    scratch = zero_vectors(3, n_samples // LANES + 3).reshape(3, -1)
    real, imag, weight = scratch[0], scratch[1], scratch[2]
    for row in range(len(words)):
        if cell[row] < 0:
            continue
        triples = words[row, n_parameters:]
        for i in range(n_samples):
            real[i], imag[i], weight[i] = _weigh(
                _from_big_endian(triples[3 * i]),
                _from_big_endian(triples[3 * i + 1]),
                _from_big_endian(triples[3 * i + 2]),
            )
        own = window[row]
        own_runs = runs[first_run[own] : first_run[own + 1]]
        _add_row(scratch, n_columns, cell[row], sign[row], own_runs, column[own], sums, sum_weights)


@kernel
def _add_row(
    scratch: NDArray,
    n_columns: int,
    cell: int,
    sign: float,
    runs: NDArray,
    column: NDArray,
    sums: NDArray,
    sum_weights: NDArray,
) -> None:
    """Add one weighed row, (3, sample) ending in a spare vector, to its cell."""
    spare = scratch.shape[1] - LANES
    lane_numbers = load(_LANE_NUMBERS, (0,))
    for run in range(len(runs)):
        start, stop, band = runs[run, 0] * n_columns, runs[run, 1] * n_columns, runs[run, 2]
        real = imag = weight = splat(0)
        for i in range(start, stop, LANES):
            real += where_greater(stop - i, lane_numbers, load(scratch, (0, i)), 0)
            imag += where_greater(stop - i, lane_numbers, load(scratch, (1, i)), 0)
            weight += where_greater(stop - i, lane_numbers, load(scratch, (2, i)), 0)
        store(scratch, (0, spare), real)
        store(scratch, (1, spare), imag)
        store(scratch, (2, spare), weight)
        for hand in range(len(column)):
            if column[hand] < 0:
                continue
            total_real = total_imag = total_weight = _ZERO
            lane = np.uint64(spare + column[hand])
            while lane < np.uint64(spare + min(LANES, stop - start)):
                total_real += scratch[0, lane]
                total_imag += scratch[1, lane]
                total_weight += scratch[2, lane]
                lane += np.uint64(n_columns)
            sums[band, hand, 2 * cell] += total_real
            sums[band, hand, 2 * cell + 1] += sign * total_imag
            sum_weights[band, hand, cell] += total_weight


@kernel
def _divide(sums: NDArray, weights: NDArray) -> None:
    for i in range(len(weights)):
        real, imag = sums[2 * i] / weights[i], sums[2 * i + 1] / weights[i]
        valid = (abs(real) + abs(imag) < _INFINITY) & (weights[i] < _INFINITY)
        sums[2 * i] = real if valid else _ZERO
        sums[2 * i + 1] = imag if valid else _ZERO
        weights[i] = weights[i] if valid else _ZERO
