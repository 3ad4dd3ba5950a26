"""The layouts that AIPS Memo 117 allows."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table


def rewrite(path, change=lambda data: data, bitpix=-32, parameters=None, cards=None, tables=()):
    """`change` takes (row, dec, ra, if, channel, polarisation, 3); `parameters` are added."""
    with fits.open(path, memmap=False) as file:
        old, antennas = file[0], file[1].copy()
        names = [*old.data.parnames, *(parameters or {})]
        values = [old.data.par(index) for index in range(len(old.data.parnames))]
        values += (parameters or {}).values()
        primary = fits.GroupsHDU(fits.GroupData(change(old.data.data), bitpix, values, names))
        primary.header.extend(old.header, unique=True)
    primary.header.update(cards or {})
    extra = [fits.BinTableHDU(Table(columns), name=name) for name, columns in dict(tables).items()]
    fits.HDUList([primary, antennas, *extra]).writeto(path, overwrite=True)
    return path


def test_double_precision(tidy, write, read, expect, assert_same):
    assert_same(read(rewrite(write(tidy, "uvfits"), bitpix=-64)), expect(tidy))


def test_scaled_data(tidy, write, read, expect, assert_same):
    path = rewrite(write(tidy, "uvfits"), lambda data: data / 4, cards={"XSCALE": 4.0})
    path.write_bytes(path.read_bytes().replace(b"XSCALE  =", b"BSCALE  ="))
    assert_same(read(path), expect(tidy))


def test_no_weights(tidy, write, read, expect, assert_same):
    path = rewrite(write(tidy, "uvfits"), lambda data: data[..., :2])
    assert_same(read(path), expect(tidy.but(flags=False, weights=np.ones_like(tidy.weights))))


def test_frequency_before_polarisation(tidy, write, read, expect, assert_same):
    path = write(tidy, "uvfits")
    header = fits.getheader(path)
    keys = ("CTYPE", "CRVAL", "CDELT", "CRPIX")
    cards = {f"{key}{n}": header[f"{key}{7 - n}"] for key in keys for n in (3, 4)}
    assert_same(read(rewrite(path, lambda data: data.swapaxes(4, 5), cards=cards)), expect(tidy))


@pytest.mark.parametrize(("sign", "sideband"), [(-1, -1), (-1, 1), (1, -1), (1, 1)])
def test_the_sign_of_the_width_orders_the_channels(
    sign, sideband, tidy, write, read, expect, assert_same
):
    width_hz = tidy.setup.bandwidth_hz[0]
    frequencies = {
        "FRQSEL": [1],
        "IF FREQ": [[(23 if sign < 0 else 12) * width_hz, 0]],
        "CH WIDTH": np.float32([[sign * width_hz, width_hz]]),
        "SIDEBAND": [[sideband, 1]],
    }
    channels = np.array([np.arange(12, 24)[::sign], np.arange(12)])
    path = write(tidy, "uvfits")
    rewrite(path, lambda data: data[:, :, :, 0, channels], tables={"AIPS FQ": frequencies})
    assert_same(read(path), expect(tidy))


def test_several_sources(tidy, write, read):
    centres_deg = np.degrees(tidy.setup.phase_centre_rad[0]) + [[0, 0], [0.01, -0.02]]
    sources = {
        "ID. NO.": [1, 5],
        "RAEPO": centres_deg[:, 0],
        "DECEPO": centres_deg[:, 1],
        "EPOCH": [2e3] * 2,
    }
    path = write(tidy, "uvfits")
    rewrite(path, parameters={"SOURCE": np.where(tidy.step < 4, 5, 1)}, tables={"AIPS SU": sources})
    setup = read(path).setup
    assert setup.scans == [range(4), range(4, 12)]
    np.testing.assert_allclose(np.degrees(setup.phase_centre_rad[[0, -1]]), centres_deg[::-1])


@pytest.mark.parametrize("stated_s", [37.0, 0.0])
def test_atomic_time(stated_s, tidy, write, read, expect, assert_same):
    path = write(tidy.but(mjd=tidy.mjd + 37 / 86_400), "uvfits")
    with fits.open(path, "update") as file:
        file[1].header.update(TIMSYS="IAT", IATUTC=stated_s)
    assert_same(read(path), expect(tidy))
