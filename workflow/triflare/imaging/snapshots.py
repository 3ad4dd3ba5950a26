"""An image of each step, in the whole band and in parts of it, cut into tiles."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.threads import spread
from triflare.sky.dirty_image import TILE, Grid, Imager, plan_imagers, split_by_plane
from triflare.sky.residuals import Residuals

_MAX_LAYERS = 2
_LEVELS_PER_SIGMA = 8  # a pixel is one byte, so it holds 16 sigma; brighter events become flares


@dataclass(frozen=True)
class Snapshots:
    pixels: NDArray[np.int8]  # (tile, step, part, pixel) of `tiles_of` the grid
    unit: NDArray[np.float32]  # (step, part) the weighted flux of one level of a pixel
    variance: NDArray[np.float32]  # (step, part) of a pixel, if the visibilities are independent


def tiles_of(grid: Grid) -> NDArray[np.intp]:
    """(tile, 2) the first row and column of each tile that reaches into the imaged disc."""
    n_tiles = grid.n_pixels // TILE
    return TILE * np.argwhere(grid.inside.reshape(n_tiles, TILE, n_tiles, TILE).any(axis=(1, 3)))


def take_snapshots(residuals: Residuals, grid: Grid, edges: NDArray[np.int64]) -> Snapshots:
    """Part p of the band is the sub-bands edges[p]:edges[p + 1]."""
    coverage = grid, residuals.sampling, residuals.baseline_weight
    corners = tiles_of(grid)
    shape = len(residuals.weighted), len(edges) - 1
    pixels = np.zeros((len(corners), *shape, TILE**2), np.int8)
    unit, variance = np.zeros((2, *shape), np.float32)

    def take(imager: Imager, cells: list[tuple[int, int]]) -> None:
        places = [(slice(step, step + 1), slice(*edges[part : part + 2])) for step, part in cells]
        images = imager.pair(
            *((residuals.sampling.select(*at), residuals.weighted[at]) for at in places)
        )
        for cell, image in zip(cells, images, strict=True):
            variance[cell], unit[cell] = image.variance, np.sqrt(image.variance) / _LEVELS_PER_SIGMA
            if unit[cell]:
                _quantise(np.ascontiguousarray(image.pixels), 1 / unit[cell], corners, cell, pixels)

    for run in split_by_plane(*coverage, _MAX_LAYERS):
        ((imager, _),) = plan_imagers(*coverage, [run])
        cells = list(product(run, range(shape[1])))
        spread(partial(take, imager), (cells[i : i + 2] for i in range(0, len(cells), 2)))
    return Snapshots(pixels, unit, variance)


@partial(kernel, fastmath=True)
def _quantise(
    image: NDArray, scale: np.float32, corners: NDArray, cell: tuple[int, int], pixels: NDArray
) -> None:
    """Fill one (step, part) of all the tiles."""
    lowest, highest, half = np.float32(-127), np.float32(127), np.float32(0.5)
    for tile, row in np.ndindex(len(corners), TILE):
        values = image[corners[tile, 0] + row, corners[tile, 1] :]
        out = pixels[tile, cell[0], cell[1], row * TILE :]
        for column in range(TILE):
            level = min(max(values[column] * scale, lowest), highest)
            out[column] = np.int32(np.floor(level + half))
