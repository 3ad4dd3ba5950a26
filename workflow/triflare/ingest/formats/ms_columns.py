"""The bulky columns of a Measurement Set: straight from their tiles where that is safe."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from triflare.ingest.formats.tiles import Slab, TiledArray, map_bytes, require_size

_DTYPES = {"complex": np.complex64, "float": np.float32, "boolean": np.bool_}


def open_tiles(table: Any, column: str) -> TiledArray | None:
    """The column as tiles, if it has one hypercube to itself with the rows in order."""
    manager = table.getdminfo(column)
    cubes = list(manager["SPEC"].get("HYPERCUBES", {}).values())
    value_type = table.coldatatype(column)
    if len(cubes) != 1 or value_type not in _DTYPES or table.endianformat() != "little":
        return None
    n_rows, *cell = (int(length) for length in cubes[0]["CubeShape"][::-1])
    tile = tuple(int(length) for length in cubes[0]["TileShape"][::-1])
    header = Path(table.name()) / f"table.f{manager['SEQNR']}"
    files = list(header.parent.glob(f"{header.name}_TSM*"))
    if len(cell) != 2 or n_rows != table.nrows() or len(files) != 1:
        return None
    if not _has_rows_in_order(manager["TYPE"], header, n_rows):
        return None

    dtype = np.dtype(_DTYPES[value_type])
    grid = (-(-cell[0] // tile[1]), -(-cell[1] // tile[2]))
    in_bits = dtype == np.bool_
    stored_bytes = -(-math.prod(tile) // 8) if in_bits else math.prod(tile) * dtype.itemsize
    if cubes[0]["BucketSize"] != stored_bytes:  # the tiles hold other columns too
        return None

    row_bytes = math.prod(grid) * stored_bytes
    require_size(files[0], -(-n_rows // tile[0]) * row_bytes)

    def load(first: int, last: int) -> Slab:
        raw = map_bytes(files[0], first * row_bytes, last * row_bytes)
        offsets = np.arange(0, len(raw), stored_bytes).reshape(-1, *grid)
        return (np.unpackbits(raw, bitorder="little"), 8 * offsets) if in_bits else (raw, offsets)

    return TiledArray(tuple(cell), tile, dtype, n_rows, load)


def _has_rows_in_order(manager: str, header: Path, n_rows: int) -> bool:
    """TiledShapeStMan stores cells as they were first written, and ends its header with a map.

    The map is three lists: the last row of each run, its hypercube and its place there.
    """
    if manager != "TiledShapeStMan":
        return manager == "TiledColumnStMan"
    one_run = b"".join(
        struct.pack(">II5sIII", 25, 5, b"Block", 1, 1, value % 2**32)
        for value in (n_rows - 1, 1, n_rows - 1)
    )
    return header.read_bytes().endswith(one_run)
