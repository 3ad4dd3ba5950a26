import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from casacore import tables

from triflare.core.errors import InputError
from triflare.ingest.fingerprint import fingerprint
from triflare.ingest.observation import open_observation
from triflare.ingest.product import StoredVisibilities, ingest
from triflare.ingest.settings import IngestSettings
from triflare.ingest.unsearched import unsearched_sentence
from triflare.simulate.arrays import load_array

SETTINGS = IngestSettings(subbands=4)


def store(path, folder, n_parts=1, threads=1):
    parts = [folder / f"{k}_of_{n_parts}.h5" for k in range(n_parts)]
    for k, part in enumerate(parts):
        ingest([path], part, SETTINGS, part=k, n_parts=n_parts, threads=threads)
    return parts


@pytest.mark.parametrize(("n_parts", "threads"), [(1, 1), (1, 3), (5, 2), (15, 1)])
@pytest.mark.parametrize("order", ["time", "baseline"])
def test_any_split_gives_the_same_bits(
    order, n_parts, threads, suffix, tidy, write, read, tmp_path, monkeypatch
):
    table = tidy if order == "time" else tidy.rows(np.lexsort([tidy.antenna2, tidy.antenna1]))
    path = write(table.rows(table.step != 6), suffix)
    whole = read(path)
    monkeypatch.setattr("triflare.ingest.batches._BATCH_BYTES", 4000)
    monkeypatch.setattr("triflare.ingest.batches._LARGE_BATCH_BYTES", 6000)
    monkeypatch.setattr("triflare.ingest.placement._SKIPPED_ROWS", 2)
    stored = StoredVisibilities(store(path, tmp_path, n_parts, threads)[::-1])
    np.testing.assert_array_equal(stored.setup.mjd, whole.setup.mjd)
    for where in [(0, 0, 0, 12), (3, 1, 2, 9), (1, 1, 11, 20), (2, 0, 4, 4)]:
        np.testing.assert_equal(stored.read(*where), whole.read(*where))
    np.testing.assert_equal([stored.read_uvw(step) for step in range(12)], whole.uvw_m)


def test_product_describes_itself(tidy, write, read, tmp_path):
    path = write(tidy, "uvh5")
    with h5py.File(*store(path, tmp_path)) as file:
        np.testing.assert_array_equal(file["data"], read(path).data)
        assert list(file["weight"].attrs["axes"]) == ["band", "polarisation", "step", "baseline"]
        assert file["uvw_m"].attrs["unit"] == "m"
        assert file["settings"].attrs["subbands"] == 4


def test_missing_part_and_newer_version_are_refused(tidy, write, tmp_path):
    parts = store(write(tidy, "uvh5"), tmp_path, 3)
    with pytest.raises(InputError, match="not all the parts"):
        StoredVisibilities(parts[::2])
    with h5py.File(parts[1], "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="version 99 is newer"):
        StoredVisibilities(parts)


def test_memory_does_not_grow_with_length(suffix, make_table, write, tmp_path, monkeypatch):
    monkeypatch.setattr("triflare.ingest.batches._BATCH_BYTES", 1 << 21)
    monkeypatch.setattr("triflare.ingest.formats.tiles.SLAB_SAMPLES", 1 << 18)
    peaks = []
    for n_steps in (200, 200, 800):  # the first loads the kernels
        path = write(make_table(load_array("vla"), n_steps=n_steps, n_channels=4), suffix)
        tracemalloc.start()
        store(path, tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]


class TestLargeRegularFiles:
    """They are indexed from a few rows of each step."""

    @pytest.fixture
    def table(self, make_table, monkeypatch):
        monkeypatch.setattr("triflare.ingest.row_index._FEWEST_ROWS_TO_PROBE", 0)
        return make_table(load_array("vla"), n_steps=8, n_scans=2, n_channels=4)

    def test_regular(self, suffix, table, write, read, expect, assert_same, monkeypatch):
        monkeypatch.delattr("triflare.ingest.row_index._scan")
        assert_same(read(write(table, suffix)), expect(table))

    def test_one_antenna_replaces_another(self, table, write, read, expect, assert_same):
        away = np.where(table.step < 4, 12, 13)
        absent = (table.antenna1 == away) | (table.antenna2 == away)
        found = read(write(table.rows(~absent), "uvh5"))
        assert_same(found, expect(table.flag(absent)))

    def test_two_stray_rows(self, table, write, read, expect, assert_same, monkeypatch):
        monkeypatch.setattr("triflare.ingest.batches._BATCH_BYTES", 1)
        order = np.arange(len(table.mjd))
        order[[551, 2306]] = 2306, 551
        assert_same(read(write(table.rows(order), "uvh5")), expect(table))


def test_fingerprint(tidy, write, tmp_path):
    path = write(tidy, "ms")
    before = fingerprint(path)
    assert before.streams
    assert before.size_bytes > tidy.data.nbytes
    (path / "table.lock").write_bytes(b"")
    assert fingerprint(path) == before
    flags = path / "table.f1_TSM1"
    flags.write_bytes(flags.read_bytes())
    assert fingerprint(path).digest != before.digest
    assert fingerprint(tmp_path / "absent").size_bytes == 0


def test_description(tidy, write):
    text = open_observation([write(tidy, "uvfits")], SETTINGS).description
    for fact in ("UVFITS", "6, 22 m across", "12 steps of 2 s in 1 scan", "4 of 4 MHz", "XX, YY"):
        assert fact in text


@pytest.mark.parametrize("kind", ["beside", "elsewhere", "inside", "joined", "view of joined"])
def test_fingerprint_covers_the_parents_of_a_view(kind, tidy, write, tmp_path):
    parents = [write(tidy, "ms"), write(tidy.but(mjd=tidy.mjd + 1), "ms")]
    (tmp_path / "far").mkdir()
    view = {"elsewhere": tmp_path / "far", "inside": parents[1]}.get(kind, tmp_path) / "view"
    with tables.table(list(map(str, parents)), ack=False) as joined:
        joined.rename(str(view if kind == "joined" else tmp_path / "joined"))
    if kind != "joined":
        origin = tmp_path / "joined" if kind == "view of joined" else parents[1]
        with tables.table(str(origin), ack=False) as table:
            table.query("ANTENNA1 > 0", name=str(view)).close()
    before = fingerprint(view)
    assert before.size_bytes > fingerprint(parents[1]).size_bytes
    with tables.table(str(parents[1]), readonly=False, ack=False) as table:
        table.putcol("FLAG", ~tidy.flags)
    assert fingerprint(view).digest != before.digest


def test_planning_imports_no_array_library():
    modules = "triflare.ingest.fingerprint, triflare.ingest.unsearched"
    code = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_what_goes_unsearched_is_said(tidy, write, tmp_path):
    def sentence(table):
        stored = StoredVisibilities(store(write(table, "uvh5"), tmp_path))
        return unsearched_sentence(stored.description)

    assert sentence(tidy) == ""
    lone = tidy.but(mjd=tidy.mjd + np.maximum(tidy.step - 8, 0) / 24)
    assert "25% of the steps are scans of one step" in sentence(lone)
    assert "50% of the steps are missing, flagged" in sentence(tidy.flag(tidy.step < 6))
    assert "25% of the sub-bands" in sentence(tidy.flag((slice(None), slice(6))))
