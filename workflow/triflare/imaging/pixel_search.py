"""Run the time filters on every pixel of the snapshots, and list the peaks.

A filter is the sum over a pulse's steps, less their share of the sum over all steps. Its noise is
measured in each tile of each trial's image.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.threads import spread_over
from triflare.imaging.field_images import FieldImages
from triflare.imaging.peaks import Peak
from triflare.imaging.snapshots import tiles_of
from triflare.imaging.trials import (
    Trial,
    Window,
    plan_spans,
    plan_widths,
    span_variances,
    sum_windows,
)
from triflare.sky.dirty_image import TILE, Grid

_STRETCH_BINS, _STRETCH_OVERLAP = 256, 32  # of time; a longer field is searched a stretch at a time
_BINNING = 16  # and then again in bins this many times longer, for the wider pulses
_TILE_GROUPS = 4  # that threads may take side by side
_PEAKS_PER_IMAGE = 3  # in one tile
_TAIL_QUANTILE = 0.4  # of the tiles; those that hold a real pulse dip beside it
_PASSING_EXCESS = 1.15  # a trial's own noise counts where it is this far above that of its width
_SIGN_BIT = np.int32(-(2**31))


class _Kind(NamedTuple):
    """Snapshots of the whole band or of its parts, and what is tried on them."""

    in_parts: bool
    grid: Grid
    windows: list[Window]
    per_width: int  # trials in a pulse's own length


def find_peaks(field: FieldImages, widest: int) -> list[Peak]:
    """All that are worth following up, highest first."""
    peaks = []
    for kind in _list_kinds(field):
        n_trials = len(kind.windows) * (2 + kind.per_width / 2) * np.count_nonzero(kind.grid.inside)
        threshold = -NormalDist().inv_cdf(field.tuning.peaks_per_step / n_trials)
        for steps, binning, widths in _plan_stretches(len(field), widest):
            spans = plan_spans(-(-len(steps) // binning), widths, kind.per_width)
            peaks += _search(field, kind, steps, binning, spans, threshold, np.inf)
    return sorted(peaks, key=lambda peak: -peak.sigmas)


def find_bright_peaks(field: FieldImages, threshold: float) -> list[Peak]:
    """A quick look at one chunk, in the parts of its band if they have been imaged. An event's
    own side lobes do not hide it. Highest first."""
    spans = plan_spans(len(field), plan_widths(max(len(field) // 2, 1), dense=False), 1)
    *_, kind = _list_kinds(field)
    few = [each for each in kind.windows if each.dm_index or each.stop - each.first in (1, 4)]
    peaks = _search(field, kind._replace(windows=few), range(len(field)), 1, spans, threshold, 1.0)
    return sorted(peaks, key=lambda peak: -peak.sigmas)


def _list_kinds(field: FieldImages) -> Iterator[_Kind]:
    yield _Kind(False, field.plan.whole_grid, [Window(0, 1)], 4)
    if field.chunks[0].parts:
        yield _Kind(True, field.plan.parts_grid, field.band.narrow + field.band.dispersed, 2)


def _plan_stretches(n_steps: int, widest: int) -> Iterator[tuple[range, int, list[int]]]:
    """Steps that are searched together, the steps in a bin, and the widths in bins."""
    binning, covered = 1, 0
    while covered < widest:
        n_bins = -(-n_steps // binning)
        longest = (
            widest // binning
            if n_bins <= _STRETCH_BINS
            else min(widest // binning, _STRETCH_OVERLAP)
        )
        widths = [w for w in plan_widths(longest, dense=False) if w * binning > covered]
        n_stretches = max(1, -(-(n_bins - _STRETCH_OVERLAP) // (_STRETCH_BINS - _STRETCH_OVERLAP)))
        cuts = np.arange(n_stretches + 1) * max(n_bins - _STRETCH_OVERLAP, 0) // n_stretches
        for start, stop in zip(cuts, cuts[1:] + _STRETCH_OVERLAP, strict=False):
            if widths:
                yield range(start * binning, min(stop * binning, n_steps)), binning, widths
        covered = widest if longest == widest // binning else longest * binning
        binning *= _BINNING


def _search(
    field: FieldImages,
    kind: _Kind,
    steps: range,
    binning: int,
    spans: NDArray[np.int64],
    threshold: float,
    max_noise: float,
) -> list[Peak]:
    in_parts, grid, windows, _ = kind
    stored = [
        (snapshots, own, asked)
        for chunk, own, asked in field.overlaps(steps)
        if (snapshots := chunk.parts if in_parts else chunk.whole)
    ]
    bins = np.arange(0, len(steps), binning)
    variance = np.add.reduceat(np.vstack([each.variance[own] for each, own, _ in stored]), bins)
    weight = field.band.sum_parts(np.add.reduceat(field.weight[steps.start : steps.stop], bins))
    weight = weight if in_parts else weight.sum(axis=1, keepdims=True)
    delays = np.rint(field.band.delays / binning).astype(np.int64)
    sums = (sum_windows(each, windows, delays) for each in (weight, variance))
    rms = np.ascontiguousarray(np.sqrt(span_variances(spans, *sums)).T)  # (window, span)
    shares = (weight / np.maximum(weight.sum(axis=0), 1e-300)).astype(np.float32)
    _, firsts, widths, n_spans = np.unique(spans[:, 1], True, True, True)
    corners = tiles_of(grid)

    def describe(corner: NDArray, window: Window, noise: NDArray, found: tuple) -> tuple[Peak, int]:
        """With the index of its width."""
        span, index, height = found
        alike = noise[firsts[widths[span]] :][: n_spans[widths[span]]]
        typical = np.median(alike[alike > 0])
        own_noise = noise[span] if noise[span] > _PASSING_EXCESS * typical else typical
        start, width = (spans[span] * binning).tolist()
        where = window if in_parts else field.band.whole
        trial = Trial(steps.start + start, min(width, len(steps) - start), where)
        offset = grid.offsets(*corner + divmod(index, TILE))
        return Peak(height, offset, grid.pixel, trial, own_noise), widths[span]

    def search_tiles(some: slice) -> tuple[list[tuple[Peak, int]], list[NDArray]]:
        cube = np.empty((*weight.shape, TILE**2), np.float32)
        running = np.zeros((len(bins) + 1, TILE**2), np.float32)
        peaks: list[tuple[Peak, int]] = []
        depths = []
        for tile, corner in enumerate(corners[some], some.start):
            cube[:] = 0
            for each, own, asked in stored:
                _add_levels(each.pixels[tile, own], each.unit[own], asked.start, binning, cube)
            _subtract_means(cube, shares)
            for window, expected in zip(windows, rms, strict=True):
                _accumulate(cube, window.first, window.stop, delays[window.dm_index], running)
                noise, deepest, found = _find_maxima(running, spans, expected, threshold, max_noise)
                depths.append(deepest)
                inside = (each for each in found if grid.inside[*corner + divmod(each[1], TILE)])
                peaks += (describe(corner, window, noise, each) for each in inside)
        return peaks, depths

    searched = spread_over(search_tiles, len(corners), -(-len(corners) // _TILE_GROUPS))
    peaks, depths = (list(chain(*each)) for each in zip(*searched, strict=True))
    if not field.tuning.measures_tails:
        return [peak for peak, _ in peaks]
    tails = [_measure_tail(each) for each in np.split(np.array(depths), firsts[1:], axis=1)]
    return [peak._replace(noise=peak.noise * tails[width]) for peak, width in peaks]


def _measure_tail(depths: NDArray[np.float64]) -> float:
    """By how much the noise's tail is heavier than normal, as its negative side shows.

    `depths` are the deepest pixels of the tiles in the trials of one width, in sigmas. Where those
    are f times as deep as in normal noise, peaks count for 1 / f^2.
    """
    if not depths.any():
        return 1.0
    normal = -NormalDist().inv_cdf(-np.log(_TAIL_QUANTILE) / TILE**2)
    return max(float(np.quantile(depths[depths > 0], _TAIL_QUANTILE)) / normal, 1) ** 2


@partial(kernel, fastmath=True)
def _add_levels(pixels: NDArray, unit: NDArray, first: int, binning: int, cube: NDArray) -> None:
    for step, part in np.ndindex(unit.shape):
        levels, out, scale = (
            pixels[step, part],
            cube[(first + step) // binning, part],
            unit[step, part],
        )
        for index in range(len(out)):
            out[index] += np.float32(levels[index]) * scale


@partial(kernel, fastmath=True)
def _subtract_means(cube: NDArray, shares: NDArray) -> None:
    for part in range(cube.shape[1]):
        total = np.zeros(cube.shape[2], np.float32)
        for step in range(len(cube)):
            total += cube[step, part]
        for step in range(len(cube)):
            image, share = cube[step, part], shares[step, part]
            for index in range(len(total)):
                image[index] -= share * total[index]


@partial(kernel, fastmath=True)
def _accumulate(cube: NDArray, first: int, stop: int, delays: NDArray, running: NDArray) -> None:
    """running[t] = the sum over earlier steps of the dedispersed parts first to stop."""
    for step in range(len(cube)):
        before, out = running[step], running[step + 1]
        for index in range(len(out)):
            out[index] = before[index]
        for part in range(first, stop):
            if step + delays[part] < len(cube):
                image = cube[step + delays[part], part]
                for index in range(len(out)):
                    out[index] += image[index]


@partial(kernel, fastmath={"reassoc", "contract"})
def _find_maxima(
    running: NDArray, spans: NDArray, expected: NDArray, threshold: float, max_noise: float
) -> tuple:
    """For each span, the tile's rms over the expected one and its deepest pixel in sigmas; and
    (span, pixel, sigmas) of the highest local maxima."""
    noise, deepest = np.zeros((2, len(spans)))
    found = [(0, 0, 0.0) for _ in range(0)]
    image = np.empty(TILE**2, np.float32)
    bits, square = image.view(np.int32), image.reshape(TILE, TILE)
    extremes = np.empty(2, np.int32)
    for span in range(len(spans)):
        if np.isinf(expected[span]):
            continue
        before, after = running[spans[span, 0]], running[spans[span, 0] + spans[span, 1]]
        scale, squares = np.float32(1 / expected[span]), np.float32(0)
        for index in range(len(image)):
            image[index] = (after[index] - before[index]) * scale
            squares += image[index] * image[index]
        if squares == 0:
            continue
        # Floats of one sign are in the order of their bits, and integers' maxima vectorise.
        top = bottom = np.int32(0)
        for index in range(len(image)):
            top, bottom = max(top, bits[index]), max(bottom, np.int32(bits[index] ^ _SIGN_BIT))
        extremes[0], extremes[1] = top, bottom
        highest, lowest = extremes.view(np.float32)
        noise[span] = np.sqrt(squares / len(image))
        deepest[span], sigma = lowest / noise[span], min(noise[span], max_noise)
        for _ in range(_PEAKS_PER_IMAGE if highest > threshold * sigma else 0):
            row, column = divmod(int(image.argmax()), TILE)
            if not square[row, column] > threshold * sigma:
                break
            found.append((span, row * TILE + column, square[row, column] / sigma))
            square[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 0
    return noise, deepest, found
