"""A source that another package's geometry put in a file must come out at its RA and Dec."""

import warnings

import numpy as np
import pytest
from astropy.coordinates import EarthLocation
from astropy.utils import iers
from pyuvdata import Telescope, UVData

import triflare
from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import offset_to_radec_deg
from triflare.evaluate.localisation import locate_step
from triflare.evaluate.matching import distance_deg
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.simulate.arrays import load_array
from triflare.simulate.casa import simulate_with_casa
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source

SOURCE_DEG = 155.0, -21.0  # seven degrees from the phase centre


def locate(path):
    vis = read_observation([path], IngestSettings(subbands=4))
    return locate_step(vis, step=1, sigma=0.1)


@pytest.fixture(autouse=True)
def quiet_and_offline():
    with warnings.catch_warnings(action="ignore"), iers.conf.set_temp("auto_download", False):
        yield


def rephased_source(reverse=False):
    """Ones, phased to the source, and then moved by pyuvdata to another phase centre."""
    array = load_array("mwa").select(np.arange(0, 128, 6))
    setup = plan_observation(array, n_steps=3, n_channels=4, centre_hz=150e6, bandwidth_hz=1e5)
    site_m = array.antenna_xyz_m.mean(axis=0)
    telescope = Telescope.new(
        name="MWA",
        instrument="MWA",
        location=EarthLocation.from_geocentric(*site_m, unit="m"),
        antenna_positions=dict(enumerate(array.antenna_xyz_m - site_m)),
        antenna_diameters=[array.dish_diameter_m] * setup.n_antennas,
        mount_type="phased",
        x_orientation="east",
        feeds=["x", "y"],
        update_from_known=False,
    )
    pairs = np.transpose(antenna_pairs(setup.n_antennas))
    data = UVData.new(
        freq_array=setup.freq_hz,
        polarization_array=np.array([-5]),
        times=setup.mjd + 2400000.5,
        telescope=telescope,
        antpairs=pairs[:, ::-1] if reverse else pairs,
        do_blt_outer=True,
        empty=True,
    )
    data.phase(ra=np.radians(SOURCE_DEG[0]), dec=np.radians(SOURCE_DEG[1]), cat_name="source")
    data.data_array[:] = 1
    data.phase(ra=np.radians(150), dec=np.radians(-26), cat_name="field")
    return data


@pytest.mark.parametrize("reverse", [False, True], ids=["ant1<ant2", "ant1>ant2"])
@pytest.mark.parametrize("form", ["ms", "uvfits", "uvh5", "miriad"])
def test_files_that_pyuvdata_writes(tmp_path, form, reverse):
    path = tmp_path / f"source.{form}"
    getattr(rephased_source(reverse), f"write_{form}")(str(path))
    assert distance_deg(locate(path), *SOURCE_DEG) < 5 / 3600


def test_the_vela_pulsar_is_found_where_it_is(real_data):
    brightest = triflare.search(real_data("askap_vela_2020.ms")).candidates[0]
    assert distance_deg(brightest, 128.83588, -45.17635) < 3 * brightest.position_error_deg < 0.003


def test_a_drift_scan(tmp_path):
    data = rephased_source()
    data.unproject_phase()
    data.write_uvh5(str(tmp_path / "drift.uvh5"))
    assert distance_deg(locate(tmp_path / "drift.uvh5"), *SOURCE_DEG) < 10 / 3600


def test_a_measurement_set_that_casa_simulates(tmp_path):
    pytest.importorskip("casadata", reason="needs the casa extra")
    plan = {"n_steps": 3, "n_channels": 4, "bandwidth_hz": 1e5, "hour_angle_h": 2}
    setup, offset = plan_observation(load_array("vla"), **plan), offset_at(0.15, 60)
    simulate_with_casa(tmp_path / "casa.ms", setup, [Source(1, offset)])
    given_to_casa = offset_to_radec_deg(offset, setup.phase_centre_rad[0])
    assert distance_deg(locate(tmp_path / "casa.ms"), *given_to_casa) < 0.1 / 3600
