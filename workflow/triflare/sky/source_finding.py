"""Find the sources that a model still lacks, in images of its residuals."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from triflare.core.robust import robust_rms
from triflare.core.threads import spread
from triflare.sky.dirty_image import TILE, Image, Imager, plan_grid, plan_imagers, split_by_plane
from triflare.sky.point_sources import (
    SAME_SOURCE_RAD,
    beam_axes,
    in_radians,
    limit_move,
    measure_overlap,
)
from triflare.sky.residuals import Residuals

# A peak must stand this far above the image's rms, which the side lobes of the other sources
# raise. A peak of those is dropped again once they are fitted.
_CONFUSED_SIGMAS, _LONE_SIGMAS, _OUTER_SIGMAS = 4.5, 4.0, 8.0
_CYCLE_DEPTH = 0.2  # a cycle takes peaks down to this share of the highest
_MOST_INNER, _MOST_OUTER = 200, 8  # new sources in a cycle
_KEPT_SNR, _INNER_PIXELS, _OUTER_PIXELS = 0.75, 1920, 768
_MAX_LAYERS, _PIXEL_BUDGET = 3, 24_000_000  # the second counts those of all transforms
_OUTER_RADII, _WIDEST = 3.0, math.sin(math.radians(70))
_STRONG_SIDE_LOBE = 0.07
_RIVAL, _MOST_RIVALS = 0.75, 24  # a peak of this share of the highest may be higher between pixels
_PATCH = np.mgrid[-2:3, -2:3].reshape(2, -1).T / 2


class SourceFinder:
    """Images the primary beam finely, and coarsely what lies in the antennas' side lobes."""

    def __init__(self, residuals: Residuals, radius: float, sigmas: float) -> None:
        """A source must stand so many `sigmas` above thermal noise."""
        self._sigmas = sigmas
        self._inner = _Field(residuals, radius, _INNER_PIXELS)
        outer = min(_OUTER_RADII * radius, _WIDEST)
        self._outer = _Field(residuals, outer, _OUTER_PIXELS) if outer > 1.1 * radius else None
        self._depth = math.inf
        self.noise = 1.0  # the last image's rms, over that of independent visibilities
        self.at_noise = False  # whether the last cycle went as deep as that allows

    def find(self, residuals: Residuals, known: NDArray[np.float64]) -> NDArray[np.float64]:
        """(source, 2) the highest peaks that are not at a `known` offset. Each call goes deeper."""
        fields = filter(None, (self._inner, self._outer))
        (image, rms, thermal), *outer = spread(lambda field: field.image(residuals), fields)
        self._depth = _CYCLE_DEPTH * min(image.max(), self._depth)
        self.noise, self.at_noise = (
            max(1.0, rms / (thermal or 1)),
            self._depth < self._sigmas * rms,
        )
        lowest = _CONFUSED_SIGMAS * np.maximum(_local_rms(image), rms)
        lowest = np.maximum(lowest, max(self._sigmas * min(thermal, rms), self._depth))
        if image.max() > max(self._sigmas * thermal, _LONE_SIGMAS * rms):
            lowest = np.minimum(lowest, _RIVAL * image.max())  # its side lobes may be all the noise
        some = residuals.select(slice(None, None, 1 + len(residuals.weighted) // 8))
        inner = self._inner.peaks(image, lowest, _MOST_INNER)
        if self.noise > 2:  # then the highest peaks are far above the noise of a few steps
            inner[:_MOST_RIVALS] = _climb(some, inner[:_MOST_RIVALS])
        found = np.vstack([inner, *(self._find_outer(*each[:2], some) for each in outer)])
        if len(known) and len(found):
            apart_rad = KDTree(in_radians(known, residuals)).query(in_radians(found, residuals))[0]
            found = found[apart_rad > SAME_SOURCE_RAD]
        return _without_side_lobes(residuals, some, found) if len(found) > 1 else found

    def _find_outer(self, image: NDArray, rms: float, some: Residuals) -> NDArray[np.float64]:
        """The grid is far coarser than the beam, so each peak is followed on ever finer patches."""
        assert self._outer
        grid = self._outer.grid
        image *= np.hypot(*np.moveaxis(grid.pixel_offsets, 2, 0)) > self._inner.grid.radius
        lowest = np.maximum(
            _OUTER_SIGMAS * np.maximum(_local_rms(image), rms), _CYCLE_DEPTH * image.max()
        )
        if image.max() > _OUTER_SIGMAS * rms:
            lowest = np.minimum(lowest, 0.99 * image.max())
        found, reach = self._outer.peaks(image, lowest, _MOST_OUTER), grid.pixel / 2
        if not len(found):
            self._outer = None if self.at_noise else self._outer
        while len(found) and reach > self._inner.grid.pixel / 4:
            patches = found[:, None] + reach * _PATCH
            sums = some.phase_to(patches.reshape(-1, 2)).real.sum(axis=(0, 2))
            found, reach = (
                patches[np.arange(len(found)), sums.reshape(len(found), -1).argmax(axis=1)],
                reach / 2,
            )
        return found


class _Field:
    """A disc on as fine a grid as the w-term leaves affordable."""

    def __init__(self, residuals: Residuals, radius: float, most_pixels: int) -> None:
        sampling, weight = residuals.sampling, residuals.baseline_weight
        while True:
            self.grid, _ = plan_grid(sampling, weight, radius, _KEPT_SNR, most_pixels)
            runs, side = (
                split_by_plane(self.grid, sampling, weight, _MAX_LAYERS),
                self.grid.n_pixels,
            )
            if sum(runs.values()) * side**2 <= _PIXEL_BUDGET or side <= _OUTER_PIXELS:
                break
            most_pixels = side - 2 * TILE
        self._imagers = plan_imagers(self.grid, sampling, weight, runs)

    def image(self, residuals: Residuals) -> tuple[NDArray[np.float32], float, float]:
        """In the data's unit; with its rms, and that which independent visibilities would give."""

        def transform(planned: tuple[Imager, slice]) -> Image:
            imager, run = planned
            return imager(residuals.sampling.select(run), residuals.weighted[run])

        image, variance = np.zeros(self.grid.inside.shape, np.float32), 0.0
        for part in spread(transform, self._imagers):
            image += part.pixels
            variance += part.variance
        total = float(residuals.band_weight.sum())
        image *= self.grid.inside / np.float32(total)
        rms = robust_rms(image[::4, ::4][self.grid.inside[::4, ::4]])
        return image, float(rms), math.sqrt(variance) / total

    def peaks(self, image: NDArray[np.float32], lowest: NDArray, most: int) -> NDArray[np.float64]:
        """(peak, 2) offsets, highest first."""
        rows, columns = np.nonzero((image > lowest) & (image == maximum_filter(image, 3)))
        order = np.argsort(-image[rows, columns])[:most]
        rows, columns = (each[order].clip(1, len(image) - 2) for each in (rows, columns))
        return self.grid.offsets(
            rows + _vertex(*(image[rows + step, columns] for step in (-1, 0, 1))),
            columns + _vertex(*(image[rows, columns + step] for step in (-1, 0, 1))),
        )


def _climb(residuals: Residuals, peaks: NDArray[np.float64]) -> NDArray[np.float64]:
    """Two Newton steps on the exact sum."""
    axes = beam_axes(residuals, peaks)
    for _ in range(2):
        sums = residuals.phase_to(peaks)
        height = np.maximum(sums.real.sum(axis=(0, 2)), 1e-30)
        move = limit_move(
            np.einsum("sl,slm->sm", sums.pull.sum(axis=0), axes) / height[:, None].astype(float)
        )
        peaks = peaks + np.einsum("slm,sm->sl", axes, move)
    return peaks


def _without_side_lobes(
    residuals: Residuals, some: Residuals, peaks: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Those of (peak, 2) that the side lobes of higher ones cannot account for."""
    heights = some.phase_to(peaks).real.sum(axis=(0, 2))
    overlap = np.abs(measure_overlap(residuals, peaks, 1))
    overlap *= overlap > _STRONG_SIDE_LOBE
    kept = np.zeros(len(peaks), bool)
    for peak in np.argsort(-heights):
        kept[peak] = heights[peak] > 2 * overlap[peak] @ (heights * kept) or not kept.any()
    return peaks[kept]


def _local_rms(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """In squares of a third of a tile."""
    side = TILE // 3
    squares = image[::2, ::2].reshape(-1, side // 2, len(image) // side, side // 2)
    return robust_rms(squares, (1, 3)).repeat(side, axis=0).repeat(side, axis=1)


def _vertex(before: NDArray, peak: NDArray, after: NDArray) -> NDArray:
    """Where the parabola through three pixels peaks, from the middle one."""
    return ((after - before) / np.maximum(4 * peak - 2 * (before + after), 1e-30)).clip(-0.5, 0.5)
