"""Rows of an array that a file stores in tiles, read from the page cache without a library."""

import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.jit import kernel
from triflare.ingest.intrinsics import pointer_to, prefetch

SLAB_SAMPLES = 1 << 21  # mapped at once: few system calls, little memory
PIECE_SAMPLES = 1 << 17  # copied at once: they stay in cache

# From a range of rows of tiles to some bytes and each tile's offset in them, shaped
# (row of tiles, channel tile, polarisation tile). A tile that is not needed has offset -1.
# Without offsets, the bytes are those of the one value that fills all the tiles.
Slab = tuple[NDArray[np.uint8], NDArray[np.int64] | None]
LoadTiles = Callable[[int, int], Slab]


def require_size(path: Path, n_bytes: int) -> None:
    if (size := path.stat().st_size) < n_bytes:
        raise InputError(
            f"truncated: {path.name} ends at byte {size}, and its data go on to {n_bytes}"
        )


def map_bytes(path: Path, start: int, stop: int) -> NDArray[np.uint8]:
    """Part of a file, read-only. It leaves memory with the last array that refers to it."""
    require_size(path, stop)
    skip = start % mmap.ALLOCATIONGRANULARITY
    with path.open("rb") as file:
        size = stop - start + skip
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start - skip)
    return np.frombuffer(mapped, np.uint8, offset=skip)


@dataclass
class TiledArray:
    """A (row, channel, polarisation) array, of which one slab of whole tiles is held at a time."""

    cell: tuple[int, ...]  # (channel, polarisation)
    tile: tuple[int, ...]  # (row, channel, polarisation)
    dtype: np.dtype
    n_rows: int
    load: LoadTiles

    def __post_init__(self) -> None:
        self._row_samples = math.prod(self.cell)
        self._piece = np.zeros((max(1, PIECE_SAMPLES // self._row_samples), *self.cell), self.dtype)
        self._held = range(0)
        self._slab: Slab = np.empty(0, np.uint8), None
        self._plain: NDArray | None = None  # the slab's rows, if they need no rearranging

    def reach(self, start: int) -> int:
        """Hold the slab of row `start`, and return the row up to which one read can go."""
        if start not in self._held:
            self._hold(start // self.tile[0])
        if self._plain is not None:
            return self._held.stop
        return min(self._held.stop, start + len(self._piece))

    def read(self, start: int, stop: int) -> NDArray:
        """Rows within `reach(start)`, valid until the next read."""
        first = start - self._held.start
        if self._plain is not None:
            return self._plain[first : first + stop - start]
        piece, (source, offsets) = self._piece[: stop - start], self._slab
        if offsets is not None:
            words = f"u{piece.itemsize}" if piece.itemsize < 16 else "c16"
            _gather(source, offsets, self.tile, first, piece.view(words))
        return piece

    def _hold(self, first: int) -> None:
        height = self.tile[0]
        count = max(1, SLAB_SAMPLES // (height * self._row_samples))
        last = min(first + count, -(-self.n_rows // height))
        self._slab, self._plain = (np.empty(0, np.uint8), None), None  # never two slabs at once
        self._slab = source, offsets = self.load(first, last)
        self._held = range(first * height, last * height)
        source.flags.writeable = False  # so that one compiled kernel serves every source
        tile_bytes = math.prod(self.tile) * self.dtype.itemsize
        if offsets is None:
            self._piece[:] = source.view(self.dtype)[0]
        elif self.tile[1:] == self.cell and np.all(np.diff(offsets.ravel()) == tile_bytes):
            shape = len(self._held), *self.cell
            self._plain = np.ndarray(shape, self.dtype, source, offsets[0, 0, 0])


def read_together(arrays: Sequence[TiledArray], start: int, stop: int) -> Iterator[list[NDArray]]:
    """The same rows of several arrays, in pieces that cross no slab of any of them."""
    while start < stop:
        end = min(stop, *(array.reach(start) for array in arrays))
        yield [array.read(start, end) for array in arrays]
        start = end


@kernel
def _gather(
    source: NDArray, offsets: NDArray, tile: tuple[int, int, int], first: int, out: NDArray
) -> None:
    """Row by row, so that the writes stay in cache while each tile's next rows are fetched."""
    height, width, depth = tile
    n_rows, n_channels, n_columns = out.shape
    target, size = np.int64(out.ctypes.data), out.itemsize
    run_bytes = width * depth * size
    for row in range(n_rows):
        i, inside = divmod(first + row, height)
        base = np.int64(source.ctypes.data) + inside * run_bytes
        for j in range(offsets.shape[1]):
            n = min(width, n_channels - j * width)
            corner = target + (row * n_channels + j * width) * n_columns * size
            for k in range(offsets.shape[2]):
                offset = offsets[i, j, k]
                if offset < 0:
                    continue
                prefetch(base + offset + 4 * run_bytes)
                prefetch(base + offset + 4 * run_bytes + 64)
                take = pointer_to(base + offset, out)
                put = pointer_to(corner + k * depth * size, out)
                if depth == n_columns:
                    for at in range(n * depth):
                        put[at] = take[at]
                elif depth == 1:
                    for at in range(n):
                        put[at * n_columns] = take[at]
                else:
                    for column in range(min(depth, n_columns - k * depth)):
                        for at in range(n):
                            put[at * n_columns + column] = take[at * depth + column]
