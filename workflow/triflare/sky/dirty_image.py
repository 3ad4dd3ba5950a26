"""Dirty images of a wide field, with the w-term.

The w-term is split in two. Its best plane, w = a u + b v, only warps the image's coordinates to
(l, m) + (a, b) (n - 1). What is left of it is applied in layers of n, each a transform of its own.
"""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import finufft
import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import dip_of_warped, from_phase_centre
from triflare.core.jit import kernel
from triflare.core.threads import spread
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.sampling import Sampling

TILE = 96  # pixels; the side of an image is a whole number of these
_LEAST_TAPER = 0.15  # baselines that a pixel resolves further than this are left out
_LAYER_PHASE_RAD = 1.0  # rms, across a layer; that costs its edges 12% of their amplitude
_MAX_LAYERS, _FEWEST_RUN_STEPS = 12, 4
_ACCURACY = 0.03
_PIXELS_PER_SAMPLE = 10  # that cost as much to transform as a sample does to grid


@dataclass(frozen=True)
class Grid:
    """Square pixels in warped direction cosines, with the phase centre at n_pixels // 2."""

    radius: float  # of the disc that is imaged, as a direction cosine
    n_pixels: int  # along a side
    pixel: float
    tilt: NDArray[np.float64]  # (2,) a and b

    def offsets(self, rows: NDArray, columns: NDArray) -> NDArray[np.float64]:
        """(..., 2) l and m of pixels; NaN below the array's horizon."""
        x, y = np.broadcast_arrays(
            *((each - self.n_pixels // 2) * self.pixel for each in (columns, rows))
        )
        return np.stack([x, y], axis=-1) - self.tilt * dip_of_warped(x, y, self.tilt)[..., None]

    @cached_property
    def pixel_offsets(self) -> NDArray[np.float32]:
        """(row, column, 2)."""
        index = np.arange(self.n_pixels)
        return self.offsets(index[:, None], index).astype(np.float32)

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """(row, column) 1 - n over that at the disc's edge; over 1, or NaN, outside of the disc."""
        squared = np.einsum("...i,...i", self.pixel_offsets, self.pixel_offsets)
        with np.errstate(invalid="ignore"):
            return squared / (1 + np.sqrt(1 - squared)) / np.float32(-self.edge_dip)

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        return self.depth <= 1

    @property
    def edge_dip(self) -> float:
        """n - 1 at the edge of the disc."""
        return float(from_phase_centre((self.radius, 0))[2])


def plan_grid(
    sampling: Sampling, weight: NDArray[np.float32], radius: float, kept: float, max_pixels: int
) -> tuple[Grid, float]:
    """The coarsest grid on which a source keeps the share `kept` of its S/N, on average over where
    in a pixel it falls, within `max_pixels` along a side; and the share that it does keep."""
    grid = Grid(radius, 0, 0.0, fit_tilt(sampling, weight))
    side = 2 * (radius - np.hypot(*grid.tilt) * grid.edge_dip)
    some = slice(None, None, 1 + len(weight) // 4)
    length = np.linalg.norm(sampling.uvw_m[some, :, :2], axis=2) / sampling.wavelength_m
    for n_pixels in range(TILE, max_pixels + 1, TILE):
        taper = np.sinc(np.minimum(length * side / n_pixels, 1))
        share = math.sqrt(np.sum(taper**2 * weight[some]) / max(weight[some].sum(), 1e-37))
        if share >= kept:
            break
    return replace(grid, n_pixels=n_pixels, pixel=side / n_pixels), share


def fit_tilt(sampling: Sampling, weight: NDArray[np.float32]) -> NDArray[np.float64]:
    """(2,) a and b of the plane that fits the uvw best, under the (step, baseline) weight."""
    rows = (sampling.uvw_m * np.sqrt(weight)[..., None]).reshape(-1, 3).astype(float)
    moments = rows.T @ rows
    return np.linalg.lstsq(moments[:2, :2], moments[:2, 2], rcond=1e-4)[0]


class Image(NamedTuple):
    pixels: NDArray[np.float32]  # (row, column)
    variance: float  # of a pixel, if the visibilities are independent


class Imager:
    """I(l, m) = Re sum of T w V exp(-2 pi i (u l + v m + w (n - 1))) on the pixels of a grid.

    The taper T = sinc(|uv| pixel) is what a baseline keeps of a source anywhere in a pixel. Images
    are made on the plane of the given samples, and moved onto the grid to the nearest pixel.
    """

    def __init__(self, grid: Grid, sampling: Sampling, weight: NDArray[np.float32]) -> None:
        self.grid = self._own = grid
        self._moved_from: NDArray[np.int32] | None = None
        tilted = replace(grid, tilt=fit_tilt(sampling, weight))
        if count_layers(tilted, sampling, weight) < count_layers(grid, sampling, weight):
            self._own, self._moved_from = tilted, _nearest_pixels(grid, tilted)
        self._n_layers = min(count_layers(self._own, sampling, weight), _MAX_LAYERS)
        layer = np.nan_to_num(self._own.depth, nan=1) * self._n_layers
        self._layer = layer.clip(max=self._n_layers - 1).astype(np.uint8)
        self._plans = threading.local()

    def _plan_for(self, points: NDArray) -> finufft.Plan:
        """This thread's own."""
        own = self._plans
        if not hasattr(own, "plan"):
            own.points = None
            own.plan = finufft.Plan(
                1, self._layer.shape, 1, _ACCURACY, -1, "complex64", nthreads=1, upsampfac=1.25
            )
        if own.points is not points:
            own.plan.setpts(points[1], points[0])
            own.points = points
        return own.plan

    def __call__(self, sampling: Sampling, weighted: NDArray[np.complex64]) -> Image:
        """Of (step, band, baseline) weighted visibilities."""
        points, values = self._taper(sampling, weighted)
        return Image(self._transform(points, values).real, _variance(values))

    def pair(self, *cells: tuple[Sampling, NDArray[np.complex64]]) -> list[Image]:
        """One or two images. Where pixels cost more than samples, two share one transform: with
        their mirror points added each is real, so the second can be the imaginary part."""
        if len(cells) == 1 or cells[0][1].size * _PIXELS_PER_SAMPLE > self._layer.size:
            return [self(*cell) for cell in cells]
        (first, a), (second, b) = (self._taper(*cell) for cell in cells)
        points = np.hstack([first, -first, second, -second])
        both = self._transform(points, np.concatenate([a, a.conj(), 1j * b, 1j * b.conj()]) / 2)
        return [Image(both.real, _variance(a)), Image(both.imag, _variance(b))]

    def _taper(
        self, sampling: Sampling, weighted: NDArray[np.complex64]
    ) -> tuple[NDArray, NDArray]:
        per_m = sampling.freq_hz / SPEED_OF_LIGHT_M_S
        points, values = _taper(sampling.uvw_m, per_m, weighted, self._own.pixel, self._own.tilt)
        return points[:, : len(values)], values

    def _transform(self, points: NDArray, values: NDArray[np.complex64]) -> NDArray[np.complex64]:
        if not len(values):
            return np.zeros(self._layer.shape, np.complex64)

        def transform(layer: int) -> NDArray[np.complex64]:
            angle = points[2] * np.float32(-self._own.edge_dip * (layer + 0.5) / self._n_layers)
            turned = np.empty_like(values)
            turned.real, turned.imag = np.cos(angle), np.sin(angle)
            turned *= values
            return self._plan_for(points).execute(turned)

        image, *others = spread(transform, range(self._n_layers))
        for layer, pixels in enumerate(others, 1):
            np.copyto(image, pixels, where=self._layer == layer)
        return image if self._moved_from is None else image.take(self._moved_from)


def _variance(values: NDArray[np.complex64]) -> float:
    return float(np.vdot(values, values).real) / 2


def split_by_plane(
    grid: Grid, sampling: Sampling, weight: NDArray[np.float32], max_layers: int
) -> dict[range, int]:
    """Runs of steps that each keep close to one plane, and the layers that each needs."""

    def split(steps: range) -> dict[range, int]:
        arrays = sampling.select(slice(steps.start, steps.stop)), weight[steps.start : steps.stop]
        whole = {steps: count_layers(replace(grid, tilt=fit_tilt(*arrays)), *arrays)}
        if whole[steps] <= max_layers or len(steps) < 2 * _FEWEST_RUN_STEPS:
            return whole
        halves = split(steps[: len(steps) // 2]) | split(steps[len(steps) // 2 :])
        return halves if max(halves.values()) < whole[steps] else whole

    return split(range(len(weight)))


def plan_imagers(
    grid: Grid, sampling: Sampling, weight: NDArray[np.float32], runs: Iterable[range]
) -> list[tuple[Imager, slice]]:
    slices = [slice(run.start, run.stop) for run in runs]
    return [(Imager(grid, sampling.select(run), weight[run]), run) for run in slices]


def count_layers(grid: Grid, sampling: Sampling, weight: NDArray[np.float32]) -> int:
    length = np.linalg.norm(sampling.uvw_m[..., :2], axis=2) / sampling.wavelength_m
    weight = weight * np.sinc(np.minimum(length * grid.pixel, 1)) ** 2
    height = sampling.uvw_m @ np.append(-grid.tilt, 1).astype(np.float32) / sampling.wavelength_m
    rms = math.sqrt(np.sum(height**2 * weight) / max(weight.sum(), 1e-37))
    return 1 + int(2 * np.pi * rms * -grid.edge_dip / _LAYER_PHASE_RAD)


def _nearest_pixels(grid: Grid, other: Grid) -> NDArray[np.int32]:
    """(row, column) the flat index of the pixel of `other` that lies nearest to each of `grid`."""
    dip = np.nan_to_num(grid.depth)[..., None] * np.float32(grid.edge_dip)
    place = (
        np.nan_to_num(grid.pixel_offsets) + other.tilt * dip
    ) / other.pixel + other.n_pixels // 2
    place = np.rint(place).clip(0, other.n_pixels - 1).astype(np.int32)
    return place[..., 1] * other.n_pixels + place[..., 0]


@partial(kernel, fastmath=True)
def _taper(
    uvw_m: NDArray, per_m: NDArray, weighted: NDArray, pixel: float, tilt: NDArray
) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
    """The samples that count: (3, sample) u and v in radians a pixel and the height above the
    plane in radians, padded at the end; and their (sample,) tapered values."""
    points, values = np.empty((3, weighted.size), np.float32), np.empty(weighted.size, np.complex64)
    count = 0
    for step, band in np.ndindex(weighted.shape[:2]):
        to_rad = 2 * np.pi * per_m[band]
        for baseline in range(weighted.shape[2]):
            u, v = uvw_m[step, baseline, 0] * to_rad, uvw_m[step, baseline, 1] * to_rad
            x = (u * u + v * v) * pixel**2 / 4
            taper = 1 + x * (-1 / 6 + x * (1 / 120 + x * (-1 / 5040 + x / 362880)))
            value = weighted[step, band, baseline]
            if x < 9 and taper > _LEAST_TAPER and value != 0:
                height = uvw_m[step, baseline, 2] * to_rad - tilt[0] * u - tilt[1] * v
                points[0, count], points[1, count], points[2, count] = u * pixel, v * pixel, height
                values[count] = complex(taper * value.real, taper * value.imag)
                count += 1
    return points, values[:count]
