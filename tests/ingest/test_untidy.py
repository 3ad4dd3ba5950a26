"""Each untidy form of an observation reads as the tidy one does, in every streamed format."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from casacore import tables

from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.simulate.arrays import load_array


def swap_antennas(table, rng):
    swap = rng.random(len(table.mjd)) < 0.5
    return table.but(
        antenna1=np.where(swap, table.antenna2, table.antenna1),
        antenna2=np.where(swap, table.antenna1, table.antenna2),
        uvw_m=np.where(swap[:, None], -table.uvw_m, table.uvw_m),
        data=np.where(swap[:, None, None], table.data.conj(), table.data),
    )


def add_autocorrelations(table, rng):
    doubled = table.rows(np.repeat(np.arange(len(table.mjd)), 2))
    is_auto = np.arange(len(doubled.mjd)) % 2 == 0
    return doubled.but(antenna2=np.where(is_auto, doubled.antenna1, doubled.antenna2))


def spoil(value):
    return lambda t, rng: t.but(data=np.where(t.flags, value, t.data), flags=t.flags & False)


def unweigh(value):
    return lambda t, rng: t.but(weights=np.where(t.flags, value, t.weights), flags=t.flags & False)


FORMS = {
    "tidy": lambda t, rng: t,
    "baseline order": lambda t, rng: t.rows(np.lexsort([t.step, t.antenna2, t.antenna1])),
    "reverse time": lambda t, rng: t.rows(slice(None, None, -1)),
    "shuffled rows": lambda t, rng: t.rows(rng.permutation(len(t.mjd))),
    "mixed antenna order": swap_antennas,
    "other UVW sign": lambda t, rng: t.but(uvw_m=-t.uvw_m, data=t.data.conj()),
    "autocorrelations": add_autocorrelations,
    "descending channels": lambda t, rng: t.channels(slice(None, None, -1)),
    "numbers above 255": lambda t, rng: t.but(numbers=np.array([3, 90, 254, 255, 300, 2040])),
    "numbers above 2047": lambda t, rng: t.but(numbers=np.array([3, 90, 2047, 2048, 2500, 2600])),
    "cross hands": lambda t, rng: t.polarisations(("XX", "YY", "XY", "YX"), [0, 1, 1, 0]),
    "three polarisations": lambda t, rng: t.polarisations(("XX", "YY", "XY"), [0, 1, 1]),
    "scan number of every step": lambda t, rng: t.but(scan=t.step),
    "NaN": spoil(complex(1, np.nan)),
    "Inf": spoil(complex(-np.inf, 1)),
    "zeros": spoil(0),
    "NaN under flags": lambda t, rng: t.but(data=np.where(t.flags, np.nan, t.data)),
    "zero weights": unweigh(0),
    "negative weights": unweigh(-1),
    "NaN weights": unweigh(np.nan),
    "infinite weights": unweigh(np.inf),
}


@pytest.mark.parametrize("form", FORMS)
def test_form(form, suffix, tidy, write, read, expect, assert_same):
    untidy = FORMS[form](tidy, np.random.default_rng(1))
    assert_same(read(write(untidy, suffix)), expect(tidy))


def test_missing_rows_and_steps_equal_flagged_ones(suffix, tidy, write, read, expect, assert_same):
    missing = (np.random.default_rng(2).random(len(tidy.mjd)) < 0.3) | np.isin(tidy.step, [1, 5, 6])
    assert_same(read(write(tidy.rows(~missing), suffix)), expect(tidy.flag(missing)))


def test_dump_of_zeros(suffix, tidy, write, read, expect, assert_same):
    dump = tidy.step == 4
    zeroed = tidy.but(data=tidy.data * ~dump[:, None, None])
    found = read(write(zeroed, suffix))
    assert_same(found, expect(tidy.flag(dump)))
    assert not found.data[:, :, 4].any()


@pytest.mark.parametrize("by", ["row", "step"])
def test_jitter(by, suffix, tidy, write, read, expect, assert_same):
    jitter_s = np.random.default_rng(3).uniform(-0.4, 0.4, len(tidy.mjd))
    jitter_s = jitter_s if by == "row" else jitter_s[tidy.step]
    found = read(write(tidy.but(mjd=tidy.mjd + jitter_s / SECONDS_PER_DAY), suffix))
    assert_same(found, expect(tidy), time_s=0.4)


@pytest.mark.parametrize("unit", [1e-14, 1e14])
@pytest.mark.parametrize("weighted", [False, True])
def test_units(unit, weighted, suffix, tidy, write, read, expect, assert_same):
    scaled = tidy.but(data=tidy.data * unit, weights=tidy.weights * (unit**-2 if weighted else 1))
    assert_same(read(write(scaled, suffix)), expect(scaled))


@pytest.mark.parametrize("names", [("RR", "LL"), ("I",), ("YY",)])
def test_polarisations(names, suffix, tidy, write, read, expect, assert_same):
    table = tidy.polarisations(names, slice(len(names)))
    assert_same(read(write(table, suffix)), expect(table))


@pytest.mark.parametrize("suffix", ["ms", "uvh5"])
def test_channels_in_any_order_and_spacing(suffix, tidy, write, read, expect):
    rng = np.random.default_rng(4)
    freq_hz = tidy.setup.freq_hz + np.cumsum(rng.uniform(0, 0.3, 24)) * tidy.setup.bandwidth_hz
    uneven = tidy.but(setup=replace(tidy.setup, freq_hz=freq_hz))
    found = read(write(uneven.channels(rng.permutation(24)), suffix))
    np.testing.assert_allclose(found.data, expect(uneven).data, atol=1e-5)
    np.testing.assert_allclose(found.setup.freq_hz, expect(uneven).setup.freq_hz)


def test_overlapping_windows_end_to_end(tidy, write, read, expect, assert_same):
    overlapping = tidy.channels(np.r_[0:15, 11:24])
    assert_same(read(write(overlapping, "uvh5")), expect(tidy))


def test_scans_with_gaps(suffix, make_table, write, read, expect, assert_same):
    table = make_table(load_array("atca"), n_steps=12, n_scans=3, gap_s=30, n_channels=8)
    assert_same(read(write(table.but(scan=0 * table.scan), suffix)), expect(table))


def test_antenna_without_rows_is_dropped(suffix, tidy, write, read):
    found = read(write(tidy.rows((tidy.antenna1 != 2) & (tidy.antenna2 != 2)), suffix))
    assert found.setup.antenna_names == tuple(np.delete(tidy.setup.antenna_names, 2))


@pytest.mark.parametrize("name", ["A.MS", "a.fits", "bare", "é [1] {x} $HOME 'q'", "a::b", "*"])
def test_names(name, suffix, tidy, write, read, expect, assert_same, tmp_path):
    path = write(tidy, suffix).rename(tmp_path / name)
    assert_same(read(f"{path}/" if suffix == "ms" else path), expect(tidy))


@pytest.mark.parametrize("locks", [True, False])
def test_inputs_are_left_alone(locks, suffix, tidy, write, read, tmp_path):
    path = write(tidy, suffix)
    for description in tmp_path.rglob("table.dat"):
        # Until its description changes, casacore keeps a table's length in the lock file alone.
        with tables.table(str(description.parent), readonly=False, ack=False) as table:
            table.putkeyword("CHANGED", True)
    for member in list(tmp_path.rglob("*")):
        if member.name == "table.lock" and not locks:
            member.unlink()
        elif member.is_file():
            member.chmod(0o444)

    def snapshot():
        return {member: member.stat().st_mtime_ns for member in tmp_path.rglob("*")}

    before = snapshot()
    read(path)
    assert snapshot() == before


def test_files_in_time_and_frequency(suffix, tidy, write, read, expect, assert_same):
    pieces = [
        write(tidy.rows(steps).channels(channels), suffix)
        for steps in (tidy.step >= 5, tidy.step < 5)
        for channels in (slice(9, None), slice(9))
    ]
    assert_same(read(*pieces), expect(tidy))


def test_files_of_different_formats_and_antennas(tidy, write, read, expect, assert_same):
    absent = (tidy.antenna1 == 0) & (tidy.step < 4)
    early = write(tidy.rows((tidy.step < 4) & ~absent), "uvfits")
    middle = write(tidy.rows((tidy.step >= 4) & (tidy.step < 8)), "ms")
    late = write(tidy.rows(tidy.step >= 8), "uvh5")
    assert_same(read(late, early, middle), expect(tidy.flag(absent)))


def test_files_of_one_polarisation_each(suffix, tidy, write, read, expect, assert_same):
    paths = [write(tidy.polarisations((name,), [i]), suffix) for i, name in enumerate(["XX", "YY"])]
    assert_same(read(*paths), expect(tidy))


def test_a_copy_is_not_counted_twice(tidy, write, read, expect, assert_same, tmp_path):
    path = write(tidy, "uvh5")
    assert_same(read(path, path, shutil.copy(path, tmp_path / "copy")), expect(tidy))


def test_subband_missing_from_some_steps(suffix, tidy, write, read, expect, assert_same):
    early = write(tidy.rows(tidy.step < 6), suffix)
    late = write(tidy.rows(tidy.step >= 6).channels(slice(15)), suffix)
    assert_same(read(early, late), expect(tidy.flag((tidy.step >= 6, slice(15, None)))))
