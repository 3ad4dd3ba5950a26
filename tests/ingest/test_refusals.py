"""What cannot be searched gets one line with the file and the cause, and leaves no product."""

import os
from dataclasses import replace

import h5py
import numpy as np
import pytest
from astropy.io import fits
from casacore import tables

from triflare.core.errors import InputError
from triflare.ingest.product import StoredVisibilities, ingest
from triflare.ingest.settings import IngestSettings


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
