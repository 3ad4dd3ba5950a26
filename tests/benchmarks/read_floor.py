"""What it costs only to read the data, flags and weights that a search uses.

`read_only` is the fastest way known here: the files' own bytes into reused buffers, with no library
in between and nothing unpacked that need not be. `read_with_library` is the fastest way through
each format's usual library, in blocks that follow its tiles or chunks, which yields usable arrays.
"""

import itertools
import math
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np
from astropy.io import fits
from casacore import tables

from triflare.core.hands import AIPS_HANDS, SEARCHED_HANDS
from triflare.ingest import files
from triflare.ingest.formats.uvh5_chunks import Chunks

BUFFER_BYTES = 1 << 20
MS_COLUMNS = {"DATA": np.complex64, "FLAG": np.bool_, "WEIGHT_SPECTRUM": np.float32}
UVH5_DATASETS = ("visdata", "flags", "nsamples")


def read_only(path, threads=1):
    path = Path(path)
    reader = {files.MEASUREMENT_SET: _ms_bytes, files.UVFITS: _bytes, files.UVH5: _uvh5_bytes}
    with ThreadPoolExecutor(threads) as pool:
        shares = [(path, share, threads) for share in range(threads)]
        list(pool.map(reader[_format(path)], *zip(*shares, strict=True)))


def read_with_library(path, threads=1):
    """In processes, since casacore and h5py hold the interpreter's lock."""
    path = Path(path)
    reader = {files.MEASUREMENT_SET: _casacore, files.UVFITS: _numpy, files.UVH5: _h5py}
    if threads == 1:
        return reader[_format(path)](path, 0, 1)
    with ProcessPoolExecutor(threads, get_context("fork")) as pool:
        shares = [(path, share, threads) for share in range(threads)]
        list(pool.map(reader[_format(path)], *zip(*shares, strict=True)))


def _format(path):
    return files.find_datasets([path])[0].format


def _share(items, share, n_shares):
    return items[len(items) * share // n_shares : len(items) * (share + 1) // n_shares]


def _bytes(path, share, n_shares):
    buffer = np.empty(BUFFER_BYTES, np.uint8)
    with path.open("rb") as file:
        for offset in _share(range(0, path.stat().st_size, BUFFER_BYTES), share, n_shares):
            os.preadv(file.fileno(), [buffer], offset)


def _ms_bytes(path, share, n_shares):
    with tables.table(str(path), ack=False, lockoptions="usernoread") as table:
        numbers = {
            table.getdminfo(name)["SEQNR"] for name in MS_COLUMNS if name in table.colnames()
        }
    for number in numbers:
        for member in path.glob(f"table.f{number}_TSM*"):
            _bytes(member, share, n_shares)


def _parallel_hands(file):
    return [
        i
        for i, code in enumerate(file["Header/polarization_array"])
        if AIPS_HANDS.get(code) in SEARCHED_HANDS
    ]


def _uvh5_bytes(path, share, n_shares):
    """Compressed chunks are decoded, but those that are alike only once."""
    with h5py.File(path, locking=False, rdcc_nbytes=0) as file, path.open("rb") as raw:
        columns = _parallel_hands(file)
        for name in UVH5_DATASETS:
            chunks = Chunks(file["Data"][name], columns)
            rows = _share(range(-(-chunks.shape[0] // chunks.tile[0])), share, n_shares)
            if not chunks.is_raw:
                for row in rows:
                    chunks.decode(row, row + 1)
                continue
            wanted = np.unique(np.floor_divide(columns, chunks.tile[2]))
            extents = chunks.locate(rows.start, rows.stop)[:, :, wanted].reshape(-1, 2)
            buffer = np.empty(np.diff(extents).max(initial=0), np.uint8)
            for start in np.sort(extents[:, 0]).tolist():
                os.preadv(raw.fileno(), [buffer], start)


def _casacore(path, share, n_shares):
    with tables.table(str(path), ack=False, lockoptions="usernoread") as table:
        cell = table.getcell("DATA", 0).shape
        (cube,) = table.getdminfo("DATA")["SPEC"]["HYPERCUBES"].values()
        height = int(cube["TileShape"][-1])
        height *= max(1, BUFFER_BYTES // (8 * height * math.prod(cell)))
        buffers = {
            name: np.empty((height, *cell), kind)
            for name, kind in MS_COLUMNS.items()
            if name in table.colnames()
        }
        for start in _share(range(0, table.nrows(), height), share, n_shares):
            count = min(height, table.nrows() - start)
            for name, buffer in buffers.items():
                table.getcolnp(name, buffer[:count], start, count)


def _numpy(path, share, n_shares):
    """The groups, in the machine's byte order."""
    with fits.open(path) as file:
        start, size = (file.fileinfo(0)[key] for key in ("datLoc", "datSpan"))
    stored, native = (np.empty(BUFFER_BYTES // 16, kind) for kind in (">f4", "=f4"))
    with path.open("rb") as raw:
        for offset in _share(range(start, start + size, stored.nbytes), share, n_shares):
            os.preadv(raw.fileno(), [stored], offset)
            native[:] = stored


def _h5py(path, share, n_shares):
    with h5py.File(path, locking=False, rdcc_nbytes=0) as file:
        columns = _parallel_hands(file)
        for dataset in map(file["Data"].get, UVH5_DATASETS):
            cell = dataset.shape[1:]
            chunk = dataset.chunks or (max(1, BUFFER_BYTES // (8 * math.prod(cell))), *cell)
            buffer = np.empty(chunk, dataset.dtype)
            axes = [range(0, n, size) for n, size in zip(dataset.shape, chunk, strict=True)]
            axes[0] = _share(axes[0], share, n_shares)
            axes[-1] = sorted({column - column % chunk[-1] for column in columns})
            for corner in itertools.product(*axes):
                stops = np.minimum(np.add(corner, chunk), dataset.shape)
                inside = tuple(map(slice, stops - corner))
                dataset.read_direct(buffer, tuple(map(slice, corner, stops)), inside)
