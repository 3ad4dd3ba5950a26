"""What cannot be searched gets one line with the file and the cause, and leaves no product."""

import errno
import os
from dataclasses import replace

import h5py
import numpy as np
import pytest
from astropy.io import fits
from casacore import tables
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.formats.uvdata import offline
from triflare.ingest.product import StoredVisibilities, ingest
from triflare.ingest.settings import IngestSettings
from triflare.inject.noise import add_noise
from triflare.simulate.schedule import blank_visibilities
from triflare.simulate.writers.files import write_observation


@pytest.fixture
def assert_refused(tmp_path):
    def check(paths, cause):
        with pytest.raises(InputError, match=cause) as refusal:
            ingest(paths, tmp_path / "out" / "part.h5", IngestSettings())
        assert str(refusal.value).startswith(str(paths[0]))
        assert "\n" not in str(refusal.value)
        assert not list(tmp_path.glob("out/*"))

    return check


CAUSES = {
    "only one time step": lambda t: t.rows(t.step == 3),
    "everything is flagged": lambda t: t.flag(...),
    "no closed triangle": lambda t: t.flag((t.antenna1 + t.antenna2) % 2 == 0),
    "too few antennas: it has 3": lambda t: t.rows(t.antenna2 < 3),
    "too few antennas: 3 have valid data": lambda t: t.flag(t.antenna2 >= 3),
    "too little data": lambda t: t.flag(t.step != 7),
    "no cross-correlations": lambda t: t.but(antenna2=t.antenna1),
    "only cross-hand": lambda t: t.polarisations(("XY", "YX"), [0, 1]),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_content(cause, suffix, tidy, write, assert_refused):
    assert_refused([write(CAUSES[cause](tidy), suffix)], cause)


@pytest.mark.parametrize(
    "cause", ["everything is flagged", "no closed triangle", "too little data"]
)
def test_content_in_parts(cause, tidy, write, tmp_path):
    path, parts = write(CAUSES[cause](tidy), "uvh5"), [tmp_path / f"{k}.h5" for k in range(3)]
    for k, part in enumerate(parts):
        ingest([path], part, IngestSettings(), part=k, n_parts=3)
    with pytest.raises(InputError, match=f"^{path}: {cause}"):
        StoredVisibilities(parts)


def test_not_visibilities(tmp_path, assert_refused):
    (tmp_path / "folder.ms").mkdir()
    (tmp_path / "empty.uvfits").touch()
    (tmp_path / "text.uvh5").write_text("words")
    h5py.File(tmp_path / "other.h5", "w").close()
    fits.writeto(tmp_path / "image.fits", np.ones((4, 4)))
    description = tables.maketabdesc(tables.makescacoldesc("GAIN", 1.0))
    tables.table(str(tmp_path / "gains.cal"), description, ack=False).close()
    os.mkfifo(tmp_path / "pipe")
    for path in list(tmp_path.iterdir()):
        assert_refused([path], "not visibilities")
    assert_refused([tmp_path / "absent"], "no such file")


@pytest.mark.parametrize("share", [0.2, 0.6, 0.9])
@pytest.mark.parametrize("suffix", ["uvfits", "uvh5"])
def test_truncated_file(share, suffix, tidy, write, assert_refused):
    path = write(tidy, suffix)
    os.truncate(path, int(path.stat().st_size * share))
    assert_refused([path], "truncated")


@pytest.mark.parametrize("member", ["table.dat", "table.f0_TSM1", "table.f3", "ANTENNA/table.f0"])
def test_truncated_measurement_set(member, tidy, write, assert_refused):
    path = write(tidy, "ms")
    os.truncate(path / member, 100)
    assert_refused([path], "truncated")


def test_files_that_do_not_belong_together(tidy, write, assert_refused):
    early, late = (write(tidy.rows(steps), "uvh5") for steps in (tidy.step < 8, tidy.step > 5))
    assert_refused([early, late], "overlap in both time and frequency")
    other = tidy.but(setup=replace(tidy.setup, telescope="WSRT"), mjd=tidy.mjd + 1)
    assert_refused([early, write(other, "uvh5")], "different telescopes")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("antennas.MAX_ANTENNAS", "6 antennas; the limit is 5"), ("channels.MAX_CHANNELS", "5 chan")],
)
def test_limits(limit, cause, tidy, write, assert_refused, monkeypatch):
    monkeypatch.setattr(f"triflare.ingest.{limit}", 5)
    assert_refused([write(tidy, "uvh5")], cause)


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("ASDM.xml", "SDM.*importasdm"),
        ("sch_read", "SMA MIR.*pyuvdata"),
        (".zgroup", "MSv4.*version 2"),
        ("zarr.json", "MSv4.*version 2"),
    ],
)
def test_other_folder_formats_are_named(member, cause, tmp_path, assert_refused):
    (tmp_path / "obs").mkdir()
    (tmp_path / "obs" / member).touch()
    assert_refused([tmp_path / "obs"], cause)


def test_fits_idi_is_named(tmp_path, assert_refused):
    fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU(name="ARRAY_GEOMETRY")]).writeto(
        tmp_path / "obs.idi"
    )
    assert_refused([tmp_path / "obs.idi"], "FITS-IDI.*importfitsidi")


def test_items_missing_from_a_uvh5_header(tidy, write, read, expect, assert_refused):
    path = write(tidy, "uvh5")
    with h5py.File(path, "r+") as file:
        del file["Header/altitude"], file["Header/integration_time"]
    np.testing.assert_allclose(read(path).data, expect(tidy).data, atol=1e-5)
    with h5py.File(path, "r+") as file:
        del file["Header/freq_array"]
    assert_refused([path], "header lacks freq_array")


@pytest.fixture
def miriad_without(tidy, tmp_path):
    def make(*variables):
        setup = replace(tidy.setup, telescope="NEW")
        vis = add_noise(np.random.default_rng(0), blank_visibilities(setup))
        write_observation(tmp_path / "obs.uvh5", vis)
        with offline():
            UVData.from_file(tmp_path / "obs.uvh5").write_miriad(str(tmp_path / "obs"))
        names = tmp_path / "obs" / "vartable"
        for variable in variables:
            names.write_text(names.read_text().replace(f" {variable}\n", f" x{variable[1:]}\n"))
        return tmp_path / "obs"

    return make


def test_miriad_without_an_integration_time(miriad_without, assert_refused):
    assert_refused([miriad_without("inttime")], "does not state its integration time")


@pytest.mark.parametrize("absent", [["altitude"], ["altitude", "antpos"]])
def test_miriad_without_an_altitude(absent, miriad_without, tidy, read):
    assert read(miriad_without(*absent)).setup.shape[1:] == tidy.setup.shape[1:]


@pytest.mark.parametrize(
    "fault",
    [
        MemoryError(),
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        ValueError("a bug"),
        KeyError("a bug"),
        RuntimeError("a bug"),
    ],
)
@pytest.mark.parametrize("where", ["row_index._merge", "sums.Sums.add"])
def test_other_faults_are_no_refusals(fault, where, tidy, write, read, monkeypatch):
    def fail(*_):
        raise fault

    path = write(tidy, "uvh5")
    monkeypatch.setattr(f"triflare.ingest.{where}", fail)
    with pytest.raises(type(fault)):
        read(path)
