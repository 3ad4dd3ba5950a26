"""Rows of an array that a file stores in tiles, read from the page cache without a library."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.simd import kernel

SLAB_SAMPLES = 1 << 21  # mapped at once: few system calls, little memory
PIECE_SAMPLES = 1 << 16  # copied at once: they stay in the second-level cache

# From a range of rows of tiles to some bytes and each tile's offset in them, shaped
# (row of tiles, channel tile, polarisation tile). A tile that is not needed has offset -1.
LoadTiles = Callable[[int, int], tuple[NDArray[np.uint8], NDArray[np.int64]]]


def map_bytes(path: Path, start: int, stop: int) -> NDArray[np.uint8]:
    """Part of a file, read-only. It leaves memory with the last array that refers to it."""
    if stop > path.stat().st_size:
        raise InputError(f"truncated: {path.name} has {path.stat().st_size} of {stop} bytes")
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
        self._held = range(0)
        self._bytes, self._offsets = np.empty(0, np.uint8), np.empty((0, 0, 0), np.int64)
        self._row_samples = self.cell[0] * self.cell[1]
        self._piece_rows = max(1, PIECE_SAMPLES // self._row_samples)
        self._piece = np.zeros((self._piece_rows, *self.cell), self.dtype)
        self._is_plain = False

    def reach(self, start: int) -> int:
        """Hold the slab of row `start`, and return the row up to which one read can go."""
        height = self.tile[0]
        if start not in self._held:
            first = start // height
            count = max(1, SLAB_SAMPLES // (height * self._row_samples))
            last = min(first + count, -(-self.n_rows // height))
            self._bytes = np.empty(0, np.uint8)  # never two slabs at once
            self._bytes, self._offsets = self.load(first, last)
            self._held = range(first * height, last * height)
            steps = np.diff(self._offsets.ravel())
            self._is_plain = self.tile[1:] == self.cell and bool(
                np.all(steps == height * self._row_samples * self.dtype.itemsize)
            )
        if self._is_plain:
            return self._held.stop
        return min(self._held.stop, start + self._piece_rows)

    def read(self, start: int, stop: int) -> NDArray:
        """Rows within `reach(start)`, valid until the next read."""
        first = start - self._held.start
        if self._is_plain:
            offset = self._offsets[0, 0, 0] + first * self._row_samples * self.dtype.itemsize
            return np.ndarray((stop - start, *self.cell), self.dtype, self._bytes, offset)
        piece = self._piece[: stop - start]
        source = self._bytes.view()
        source.flags.writeable = False
        size = self.dtype.itemsize
        _gather(
            source, self._offsets, self.tile, first, piece.view(f"u{size}" if size < 16 else "c16")
        )
        return piece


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
    height, width, depth = tile
    n_rows, n_channels, n_columns = out.shape
    flat = out.reshape(-1)
    size = height * width * depth * out.itemsize
    for i in range(first // height, (first + n_rows - 1) // height + 1):
        rows = range(max(first, i * height), min(first + n_rows, (i + 1) * height))
        for j in range(offsets.shape[1]):
            channels = np.uint64(min(width, n_channels - j * width))
            for k in range(offsets.shape[2]):
                if offsets[i, j, k] < 0:
                    continue
                values = source[offsets[i, j, k] : offsets[i, j, k] + size].view(out.dtype)
                for column in range(min(depth, n_columns - k * depth)):
                    for row in rows:
                        # Unsigned, to spare each access the test for a negative index.
                        take = np.uint64((row - i * height) * width * depth + column)
                        put = np.uint64(
                            ((row - first) * n_channels + j * width) * n_columns
                            + k * depth
                            + column
                        )
                        for _ in range(channels):
                            flat[put] = values[take]
                            take += np.uint64(depth)
                            put += np.uint64(n_columns)
