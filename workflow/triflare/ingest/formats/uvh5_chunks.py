"""The bulky datasets of a UVH5 file, read by whole chunks."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from triflare.ingest.formats.tiles import PIECE_SAMPLES, SLAB_SAMPLES, Slab, TiledArray, map_bytes


def open_chunks(dataset: h5py.Dataset, columns: Sequence[int]) -> TiledArray:
    """The dataset as tiles, skipping those with none of the polarisations `columns`."""
    chunks = Chunks(dataset, columns)
    n_rows, cell = chunks.shape[0], chunks.shape[1:]
    height = max(1, SLAB_SAMPLES // math.prod(cell))
    if chunks.is_raw and chunks.tile[0] > height:
        tile = height, *chunks.tile[1:]
        return TiledArray(cell, tile, dataset.dtype, n_rows, partial(chunks.copy, height))
    load = chunks.map if chunks.is_raw else chunks.decode
    return TiledArray(cell, chunks.tile, dataset.dtype, n_rows, load)


def list_filters(dataset: h5py.Dataset) -> list[int]:
    """The numbers of the HDF5 filters that its chunks pass through."""
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]


class Chunks:
    """Where a dataset's tiles lie. One that is not chunked has tiles of whole rows."""

    def __init__(self, dataset: h5py.Dataset, columns: Sequence[int]) -> None:
        self._dataset, self._path = dataset, Path(dataset.file.filename)
        self.shape = _squeeze(dataset.shape)
        is_plain_file = dataset.file.userblock_size == 0
        self._offset = dataset.id.get_offset() if is_plain_file else None
        numpy_type = h5py.h5t.py_create(dataset.dtype, logical=True)
        self.is_raw = not list_filters(dataset) and dataset.id.get_type() == numpy_type
        height = 1 if self.is_raw and self._offset else PIECE_SAMPLES // math.prod(self.shape[1:])
        self.tile = _squeeze(dataset.chunks or (max(1, height), *self.shape[1:]))
        self._grid = tuple(-(-n // size) for n, size in zip(self.shape, self.tile, strict=True))
        self._wanted = np.isin(np.arange(self._grid[2]), np.floor_divide(columns, self.tile[2]))
        self._extents = self._list_extents() if dataset.chunks and is_plain_file else None
        self.is_raw &= self._extents is not None or self._offset is not None
        self._pool = np.empty((0, *self.tile), dataset.dtype)

    def locate(self, first: int, last: int) -> NDArray[np.int64]:
        """Where some rows of raw tiles start and stop in the file, along a fourth axis."""
        if self._extents is not None:
            return self._extents[first:last]
        row_bytes = self._dataset.nbytes // self.shape[0]
        return self._offset + row_bytes * (np.arange(first, last).reshape(-1, 1, 1, 1) + [0, 1])

    def map(self, first: int, last: int) -> Slab:
        """Tiles as they are stored."""
        extents = self.locate(first, last)
        start = int(extents.min())
        offsets = np.where(self._wanted, extents[..., 0] - start, -1)
        return map_bytes(self._path, start, int(extents.max())), offsets

    def copy(self, height: int, first: int, last: int) -> Slab:
        """Tiles cut down to `height` rows. h5py makes them the taller the longer the file is."""
        start, stop = first * height, min(last * height, self.shape[0])
        pool = self._reserve(height)
        row_bytes, tall = pool[0, 0].nbytes, self.tile[0]
        with self._path.open("rb") as file:
            for i in range(start // tall, (stop - 1) // tall + 1):
                low, high = max(start, i * tall), min(stop, (i + 1) * tall)
                places = self.locate(i, i + 1)[0, :, :, 0][:, self._wanted].ravel()
                for tile, place in zip(pool, places.tolist(), strict=True):
                    target = tile[low - start : high - start]
                    os.preadv(file.fileno(), [target], place + (low - i * tall) * row_bytes)
        offsets = np.full((1, *self._grid[1:]), -1)
        slots = np.arange(len(pool)).reshape(self._grid[1], -1)
        offsets[0][:, self._wanted] = slots * pool[0].nbytes
        return pool.reshape(-1).view(np.uint8), offsets

    def decode(self, first: int, last: int) -> Slab:
        """Tiles through HDF5's filters. Those stored as the same bytes are decoded once.

        Most chunks of flags and of sample counts are alike, and decoding costs more than the data.
        """
        offsets = np.full((last - first, *self._grid[1:]), -1)
        indices = np.argwhere(np.broadcast_to(self._wanted, offsets.shape))
        corners = (indices + [first, 0, 0]) * self.tile
        sizes = np.minimum(self.tile, self.shape - corners)
        pool = self._reserve(self.tile[0], last - first)
        places: dict[object, int] = {}
        contents = self._list_contents(first, last)
        keys = list(zip(map(tuple, sizes.tolist()), contents or range(len(sizes)), strict=True))
        decoded = []
        for number, key in enumerate(keys):
            if key not in places:
                places[key] = len(places)
                decoded.append(self._read(corners[number], sizes[number], pool[places[key]]))
        value = pool.reshape(-1)[:1]
        if all(np.all(values == value) for values in decoded):
            return value.view(np.uint8), None
        offsets[tuple(indices.T)] = [places[key] * pool[0].nbytes for key in keys]
        return pool.reshape(-1).view(np.uint8), offsets

    def _reserve(self, height: int, n_rows_of_tiles: int = 1) -> NDArray:
        """Room for the wanted tiles, reused from slab to slab."""
        count = n_rows_of_tiles * self._grid[1] * int(self._wanted.sum())
        if len(self._pool) < count:
            self._pool = np.empty((count, height, *self.tile[1:]), self._pool.dtype)
        return self._pool

    def _read(self, corner: NDArray, size: NDArray, out: NDArray) -> NDArray:
        rows, *cell = map(slice, corner, corner + size)
        window_axis, inside = (0,) * (self._dataset.ndim - 3), tuple(map(slice, size))
        self._dataset.read_direct(out, (rows, *window_axis, *cell), inside)
        return out[inside]

    def _list_contents(self, first: int, last: int) -> list[bytes] | None:
        """The stored bytes of each wanted tile, if they compress well enough to be alike."""
        if self._extents is None:
            return None
        extents = self._extents[first:last]
        if np.diff(extents).mean() > self._pool[0].nbytes / 8:
            return None
        stored = map_bytes(self._path, int(extents.min()), int(extents.max())).data
        wanted = (extents[:, :, self._wanted] - extents.min()).reshape(-1, 2).tolist()
        return [bytes(stored[start:stop]) for start, stop in wanted]

    def _list_extents(self) -> NDArray[np.int64] | None:
        """None if some chunks were never written."""
        chunks: list[h5py.h5d.StoreInfo] = []
        self._dataset.id.chunk_iter(chunks.append)
        if len(chunks) != math.prod(self._grid):
            return None
        corners, _, starts, sizes = (np.array(column) for column in zip(*chunks, strict=True))
        extents = np.empty((*self._grid, 2), np.int64)
        indices = corners[:, [0, -2, -1]] // self.tile
        extents[tuple(indices.T)] = np.stack([starts, starts + sizes], axis=1)
        return extents


def _squeeze(axes: tuple[int, ...]) -> tuple[int, ...]:
    """Without the window axis, of length one, that files before version 1.0 have."""
    return axes[0], *axes[-2:]
