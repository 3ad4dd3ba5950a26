"""An image of each step, in the whole band and in parts of it, cut into tiles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.threads import spread
from triflare.sky.dirty_image import TILE, Grid, Imager
from triflare.sky.residuals import Residuals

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
    imager = Imager(grid, residuals.sampling, residuals.baseline_weight)
    rows, columns = tiles_of(grid).T // TILE
    shape = len(residuals.weighted), len(edges) - 1
    pixels = np.zeros((len(rows), *shape, TILE**2), np.int8)
    unit, variance = np.zeros((2, *shape), np.float32)

    def take(cell: tuple[int, ...]) -> None:
        step, part = cell
        where = slice(step, step + 1), slice(edges[part], edges[part + 1])
        image, variance[step, part] = imager(
            residuals.sampling.select(*where), residuals.weighted[where]
        )
        if variance[step, part]:
            unit[step, part] = np.sqrt(variance[step, part]) / _LEVELS_PER_SIGMA
            image *= 1 / unit[step, part]
            levels = np.rint(image.clip(-127, 127, out=image), out=image).astype(np.int8)
            tiles = levels.reshape(-1, TILE, grid.n_pixels // TILE, TILE)[rows, :, columns]
            pixels[:, step, part] = tiles.reshape(len(rows), -1)

    spread(take, np.ndindex(shape))
    return Snapshots(pixels, unit, variance)
