"""Simulated observations that each have three pulses and one trait of real archives."""

import os
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from astropy.coordinates import SkyCoord

import triflare

_DATA = os.environ.get("TRIFLARE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data")
FOLDER = Path(_DATA).parent / "faults"
NAMES = (
    *("control.uvh5", "askap_beam.ms", "lower_sideband.uvfits", "zero_weight_spectrum.ms"),
    *("weights_change_scale.uvh5", "zenith_each_step.uvh5", "two_step_mosaic.uvh5"),
    *("mosaic_hops_east.uvh5", "quantised.uvh5"),
)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    if not (FOLDER / "observations.tar.gz").exists():
        pytest.skip(f"observations.tar.gz is not in {FOLDER}, beside TRIFLARE_TEST_DATA")
    folder = tmp_path_factory.mktemp("faults")
    with tarfile.open(FOLDER / "observations.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_three_placed_transients(name, unpacked):
    pulses = pd.read_csv(FOLDER / "pulses.csv").query("file == @name").sort_values("mjd")
    rows = triflare.search(unpacked / name).candidates
    found = [row for row in rows if row.label == "transient" and row.false_alarms < 0.01]
    assert len(found) == len(pulses) == 3
    for row, pulse in zip(sorted(found, key=lambda row: row.mjd), pulses.itertuples(), strict=True):
        assert abs(row.mjd - pulse.mjd) * 86_400 < 0.6 * row.width_s
        place = SkyCoord(row.ra_deg, row.dec_deg, unit="deg")
        miss = place.separation(SkyCoord(pulse.ra_deg, pulse.dec_deg, unit="deg"))
        assert miss.deg < 3 * row.position_error_deg
