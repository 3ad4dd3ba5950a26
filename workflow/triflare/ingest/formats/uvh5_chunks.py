"""The bulky datasets of a UVH5 file, read by whole chunks."""

import math
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from triflare.ingest.formats.tiles import PIECE_SAMPLES, LoadTiles, TiledArray, map_bytes


def open_chunks(dataset: h5py.Dataset, columns: Sequence[int]) -> TiledArray:
    """The dataset as tiles, skipping those with none of the polarisations `columns`."""
    n_rows, *cell = _squeeze(dataset.shape)
    rows_at_once = max(1, PIECE_SAMPLES // math.prod(cell))
    tile = _squeeze(dataset.chunks) if dataset.chunks else (rows_at_once, *cell)
    grid = [-(-length // size) for length, size in zip((n_rows, *cell), tile, strict=True)]
    wanted = np.isin(np.arange(grid[2]), np.floor_divide(columns, tile[2]))
    is_raw = (
        dataset.id.get_create_plist().get_nfilters() == 0
        and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype, logical=True)
        and dataset.file.userblock_size == 0
    )
    path = Path(dataset.file.filename)
    if is_raw and dataset.id.get_offset() is not None:
        tile, load = (1, *cell), _map_rows(path, dataset.id.get_offset(), dataset.nbytes // n_rows)
    elif not dataset.chunks or dataset.id.get_num_chunks() < math.prod(grid):
        load = _decode(dataset, tile, grid, wanted, compare=False)
    elif is_raw:
        load = _map_chunks(path, dataset, tile, grid, wanted)
    else:
        load = _decode(dataset, tile, grid, wanted, compare=True)
    return TiledArray(tuple(cell), tile, dataset.dtype, n_rows, load)


def _squeeze(axes: tuple[int, ...]) -> tuple[int, ...]:
    """Without the window axis, of length one, that files before version 1.0 have."""
    return axes[0], *axes[-2:]


def _map_rows(path: Path, offset: int, row_bytes: int) -> LoadTiles:
    def load(first: int, last: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        raw = map_bytes(path, offset + first * row_bytes, offset + last * row_bytes)
        return raw, np.arange(0, len(raw), row_bytes).reshape(-1, 1, 1)

    return load


def _map_chunks(
    path: Path, dataset: h5py.Dataset, tile: tuple[int, ...], grid: list[int], wanted: NDArray
) -> LoadTiles:
    offsets = np.empty(grid, np.int64)

    def note(chunk: h5py.h5d.StoreInfo) -> None:
        corner = _squeeze(chunk.chunk_offset)
        offsets[corner[0] // tile[0], corner[1] // tile[1], corner[2] // tile[2]] = (
            chunk.byte_offset
        )

    dataset.id.chunk_iter(note)

    def load(first: int, last: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        slab = offsets[first:last]
        start, stop = int(slab.min()), int(slab.max()) + math.prod(tile) * dataset.dtype.itemsize
        return map_bytes(path, start, stop), np.where(wanted, slab - start, -1)

    return load


def _decode(
    dataset: h5py.Dataset, tile: tuple[int, ...], grid: list[int], wanted: NDArray, compare: bool
) -> LoadTiles:
    """Through HDF5's filters. With `compare`, chunks stored as the same bytes are decoded once.

    Most chunks of flags and of sample counts are alike, and decoding them costs more than the data.
    """
    window_axis = (0,) * (dataset.ndim - 3)
    pool = np.empty((0, *tile), dataset.dtype)

    def load(first: int, last: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        nonlocal pool
        offsets = np.full((last - first, *grid[1:]), -1)
        if len(pool) < offsets.size:
            pool = np.empty((offsets.size, *tile), dataset.dtype)
        places: dict[object, int] = {}
        for index in np.ndindex(offsets.shape):
            if not wanted[index[2]]:
                continue
            corner = ((first + index[0]) * tile[0], index[1] * tile[1], index[2] * tile[2])
            sizes = tuple(np.minimum(tile, np.subtract(_squeeze(dataset.shape), corner)).tolist())
            key: object = index
            if compare:
                key = sizes, dataset.id.read_direct_chunk((corner[0], *window_axis, *corner[1:]))
            if key not in places:
                places[key] = len(places)
                rows, *cell = (slice(at, at + n) for at, n in zip(corner, sizes, strict=True))
                inside = tuple(map(slice, sizes))
                dataset.read_direct(pool[places[key]], (rows, *window_axis, *cell), inside)
            offsets[index] = places[key] * pool[0].nbytes
        return pool.reshape(-1).view(np.uint8), offsets

    return load
