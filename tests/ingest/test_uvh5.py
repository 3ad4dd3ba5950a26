"""The layouts and types that the UVH5 memo allows."""

import json
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest

BULK = ("Data/visdata", "Data/flags", "Data/nsamples")


def rewrite(path, name, change=lambda values: values, **storage):
    with h5py.File(path, "r+") as file:
        values = change(file[name][()])
        del file[name]
        file.create_dataset(name, data=values, **storage)


@pytest.fixture(autouse=True)
def small_slabs(monkeypatch):
    for module in ("tiles", "uvh5_chunks"):
        monkeypatch.setattr(f"triflare.ingest.formats.{module}.SLAB_SAMPLES", 2000)
        monkeypatch.setattr(f"triflare.ingest.formats.{module}.PIECE_SAMPLES", 500)


@pytest.mark.parametrize("compression", [None, "lzf", "gzip"])
@pytest.mark.parametrize("chunks", [(70, 5, 1), (7, 24, 4), (11, 7, 3), (180, 24, 2)])
def test_chunks(chunks, compression, tidy, write, read, expect, assert_same):
    path = write(tidy.polarisations(("XX", "YY", "XY", "YX"), [0, 1, 1, 0]), "uvh5")
    for shorter, name in enumerate(BULK):
        rewrite(path, name, chunks=(chunks[0] - shorter, *chunks[1:]), compression=compression)
    assert_same(read(path), expect(tidy))


def test_chunks_that_are_alike(tidy, write, read, expect, assert_same):
    table = tidy.but(flags=tidy.flags & False, weights=np.full_like(tidy.weights, 3))
    table = table.flag((slice(100, 105), 7, 1))
    table.weights[130:] = 2
    path = write(table, "uvh5")
    for name in BULK[1:]:
        rewrite(path, name, chunks=(65, 10, 1), compression="gzip")
    assert_same(read(path), expect(table))


def test_chunks_never_written(tidy, write, read, expect, assert_same):
    path = write(tidy, "uvh5")
    with h5py.File(path, "r+") as file:
        del file[BULK[0]]
        data = file.create_dataset(BULK[0], tidy.data.shape, np.complex64, chunks=(15, 8, 1))
        data[:150] = tidy.data[:150]
    assert_same(read(path), expect(tidy.flag(slice(150, None))))


@pytest.mark.parametrize("chunks", [None, (50, 5, 1)])
@pytest.mark.parametrize(
    "kind", ["<c16", ">c8", [("r", "<i4"), ("i", "<i4")], [("r", "<i2"), ("i", "<i2")]]
)
def test_types(kind, chunks, tidy, write, read, expect, assert_same):
    table = tidy.but(data=np.round(tidy.data * 3000))
    path = write(table, "uvh5")
    values = np.empty(table.data.shape, kind)
    if values.dtype.names:
        values["r"], values["i"] = table.data.real, table.data.imag
    else:
        values[:] = table.data
    rewrite(path, BULK[0], lambda _: values, chunks=chunks)
    rewrite(path, BULK[1], np.uint8, chunks=chunks)
    rewrite(path, BULK[2], np.float64, chunks=chunks)
    assert_same(read(path), expect(table))


@pytest.mark.parametrize("catalogue", [False, True])
def test_version_0(catalogue, tidy, write, read, expect, assert_same):
    path = write(tidy, "uvh5")
    for name in BULK:
        rewrite(path, name, lambda values: values[:, None], chunks=(40, 1, 9, 1), compression="lzf")
    rewrite(path, "Header/freq_array", lambda values: values[None])
    rewrite(path, "Header/channel_width", lambda values: values[0])
    ra, dec = tidy.setup.phase_centre_rad[0]
    with h5py.File(path, "r+") as file:
        header = file["Header"]
        del header["phase_center_catalog"], header["scan_number_array"]
        header.update(phase_type="phased", phase_center_ra=ra, phase_center_dec=dec)
        if catalogue:
            entry = {"cat_id": 0, "cat_type": "sidereal", "cat_frame": "icrs"}
            header["phase_center_catalog/a"] = json.dumps(entry | {"cat_lon": ra, "cat_lat": dec})
        else:
            del header["phase_center_id_array"]
    assert_same(read(path), expect(tidy))


def test_bitshuffle(tidy, write, read, expect, assert_same):
    path = write(tidy, "uvh5")
    rewrite(path, BULK[0], chunks=(70, 24, 2), **hdf5plugin.Bitshuffle())
    assert_same(read(path), expect(tidy))
    code = "import sys, triflare as t; t.read_observation(sys.argv[1:], t.IngestSettings())"
    subprocess.run([sys.executable, "-c", code, path], check=True)  # where nobody imported it
