"""MWAX files of one source, built on a real metafits, with each set of delays applied."""

import shutil

import numpy as np
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord
from astropy.io import fits
from astropy.time import Time

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.ingest.formats.uvdata import offline

OBSID, COARSE_CHANNEL, N_STEPS, N_CHANNELS = "1320409688", 137, 3, 4


def east_north_up(azimuth_deg, altitude_deg):
    azimuth, altitude = np.radians([azimuth_deg, altitude_deg])
    level = np.cos(altitude)
    return np.array([level * np.sin(azimuth), level * np.cos(azimuth), np.sin(altitude)])


@offline()
def write_mwax(original, folder, source_deg, **cards):
    """The first channels of one coarse channel. Of a pair of tiles, the second is conjugated."""
    metafits = shutil.copyfile(original / f"{OBSID}.metafits", folder / f"{OBSID}.metafits")
    with fits.open(metafits, "update") as file:
        file[0].header.update(cards, NCHANS=round(30_720 / cards["FINECHAN"]))
        header, tiles = file[0].header, file[1].data[1::2].copy()
    tiles = tiles[np.argsort(tiles["Antenna"])]
    enu_m = np.stack([tiles[name] for name in ("East", "North", "Height")], axis=1).astype(float)
    cable_m = np.array([float(length.removeprefix("EL_")) for length in tiles["Length"]])
    freq_hz = (COARSE_CHANNEL - 0.5) * 1.28e6 + np.arange(N_CHANNELS) * cards["FINECHAN"] * 1e3
    first, second = np.triu_indices(len(tiles))

    (template,) = original.glob("*_ch*.fits")
    units = [fits.PrimaryHDU(header=fits.getheader(template))]
    for step in range(N_STEPS):
        start_s = int(header["GOODTIME"]) + 2 * step
        now = AltAz(obstime=Time(start_s + 1, format="unix"), location=EarthLocation.of_site("mwa"))
        seen = SkyCoord(*source_deg, unit="deg").transform_to(now)
        towards = east_north_up(seen.az.deg, seen.alt.deg)
        tile_beam = east_north_up(header["AZIMUTH"], header["ALTITUDE"])
        stopped = [np.zeros(3), np.array([0, 0, 1]), tile_beam, towards][cards["GEODEL"]]
        late_m = cable_m * (not cards["CABLEDEL"]) - enu_m @ (towards - stopped)
        turns = np.outer(late_m[second] - late_m[first], freq_hz) / SPEED_OF_LIGHT_M_S
        data = np.exp(2j * np.pi * turns).astype(np.complex64).repeat(4, axis=1)
        for values in (data.view(np.float32), np.ones((len(first), 4), np.float32)):
            units.append(fits.ImageHDU(values, fits.Header({"TIME": start_s, "MILLITIM": 0})))
    fits.HDUList(units).writeto(folder / template.name)


@pytest.mark.parametrize(
    ("mode", "cable", "geometry", "channel_khz"),
    [
        ("NODELAYS", 0, 0, 10),
        ("CABLE", 1, 0, 20),
        ("CABLEZEN", 1, 1, 10),
        ("TILEBEAM", 1, 2, 10),
        ("FULLTRACK", 1, 3, 10),
    ],
)
def test_a_source_at_the_centre_adds_up(
    mode, cable, geometry, channel_khz, real_data, read, tmp_path
):
    original = real_data(f"mwax_{OBSID}")
    header = fits.getheader(original / f"{OBSID}.metafits")
    source_deg = [header[name + "PHASE" * (mode == "FULLTRACK")] for name in ("RA", "DEC")]
    cards = {"DELAYMOD": mode, "CABLEDEL": cable, "GEODEL": geometry, "FINECHAN": channel_khz}
    write_mwax(original, tmp_path, source_deg, **cards)
    vis = read(tmp_path, subbands=1)
    np.testing.assert_allclose(np.degrees(vis.setup.phase_centre_rad), [source_deg] * N_STEPS)
    assert np.mean(vis.weight > 0) > 0.9  # a tile is flagged
    assert abs(np.angle(vis.data)).max() < 0.1
