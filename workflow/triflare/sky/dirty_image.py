"""Dirty images of a wide field, with the w-term.

The w-term is split in two. Its best plane, w = a u + b v, only warps the image's coordinates to
(l, m) + (a, b) (n - 1). What is left of it is applied in layers of n, each a transform of its own.
"""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property, partial

import finufft
import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import from_phase_centre
from triflare.core.jit import kernel
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.sampling import Sampling

TILE = 96  # pixels; the side of an image is a whole number of these
_LEAST_TAPER = 0.15  # baselines that a pixel resolves further than this are left out
_LAYER_PHASE_RAD = 1.0  # rms, across a layer; that costs its edges 12% of their amplitude
_MAX_LAYERS = 12
_ACCURACY = 0.03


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
        half, squared = 1 - self.tilt[0] * x - self.tilt[1] * y, x**2 + y**2
        with np.errstate(invalid="ignore"):
            dip = -squared / (half + np.sqrt(half**2 - (1 + self.tilt @ self.tilt) * squared))
        return np.stack([x, y], axis=-1) - self.tilt * dip[..., None]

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


class Imager:
    """I(l, m) = Re sum of T w V exp(-2 pi i (u l + v m + w (n - 1))) on the pixels of a grid.

    The taper T = sinc(|uv| pixel) is what a baseline keeps of a source anywhere in a pixel. Images
    are made on the plane of the given samples, and moved onto the grid to the nearest pixel.
    """

    def __init__(self, grid: Grid, sampling: Sampling, weight: NDArray[np.float32]) -> None:
        self.grid = self._own = grid
        length = np.linalg.norm(sampling.uvw_m[..., :2], axis=2) / sampling.wavelength_m
        weight = weight * np.sinc(np.minimum(length * grid.pixel, 1)) ** 2
        self._moved_from = None
        tilted = replace(grid, tilt=fit_tilt(sampling, weight))
        if count_layers(tilted, sampling, weight) < count_layers(grid, sampling, weight):
            self._own, self._moved_from = tilted, _nearest_pixels(grid, tilted)
        self._n_layers = min(count_layers(self._own, sampling, weight), _MAX_LAYERS)
        layer = np.nan_to_num(self._own.depth, nan=1) * self._n_layers
        self._layer = layer.clip(max=self._n_layers - 1).astype(np.uint8)
        self._plans = threading.local()

    @property
    def _plan(self) -> finufft.Plan:
        """This thread's own."""
        if not hasattr(self._plans, "plan"):
            options = {"eps": _ACCURACY, "nthreads": 1, "upsampfac": 1.25, "dtype": "complex64"}
            self._plans.plan = finufft.Plan(1, self._layer.shape, isign=-1, **options)
        return self._plans.plan

    def __call__(
        self, sampling: Sampling, weighted: NDArray[np.complex64]
    ) -> tuple[NDArray[np.float32], float]:
        """The (row, column) image of (step, band, baseline) weighted visibilities, and the variance
        of its pixels if those are independent."""
        grid = self._own
        per_m = sampling.freq_hz / SPEED_OF_LIGHT_M_S
        points, values = _taper(sampling.uvw_m, per_m, weighted, grid.pixel, grid.tilt)
        image = np.zeros(self._layer.shape, np.float32)
        if not len(values):
            return image, 0.0
        self._plan.setpts(points[1, : len(values)], points[0, : len(values)])
        for layer in range(self._n_layers):
            angle = points[2, : len(values)] * np.float32(
                -grid.edge_dip * (layer + 0.5) / self._n_layers
            )
            turn = np.empty_like(values)
            turn.real, turn.imag = np.cos(angle), np.sin(angle)
            np.copyto(image, self._plan.execute(values * turn).real, where=self._layer == layer)
        if self._moved_from is not None:
            image = image.take(self._moved_from)
        return image, float(np.vdot(values, values).real) / 2


def count_layers(grid: Grid, sampling: Sampling, weight: NDArray[np.float32]) -> int:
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
