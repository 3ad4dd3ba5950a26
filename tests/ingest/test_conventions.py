"""Signs, frames and times, against files that CASA and pyuvdata make."""

import numpy as np
import pytest
from astropy.coordinates import FK4, FK5, SkyCoord
from pyuvdata import UVData

from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import offset_to_radec_deg
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.ingest.formats.uvdata import offline
from triflare.simulate.arrays import load_array
from triflare.simulate.casa import import_casatools, simulate_with_casa
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, observe_sky
from triflare.simulate.writers.files import write_observation

OFFSET = offset_at(3, 50)
SETUP = plan_observation(
    load_array("mwa").select(np.arange(0, 64, 8)),
    n_steps=4,
    n_channels=4,
    centre_hz=150e6,
    bandwidth_hz=1e6,
    polarisations=("XX",),
    hour_angle_h=0.3,
)
SOURCE = SkyCoord(*offset_to_radec_deg(OFFSET, SETUP.phase_centre_rad[0]), unit="deg")


def assert_source_is_in_place(vis, tolerance=0.02):
    """The data, UVW and phase centres together follow the stated convention."""
    ra, dec = vis.setup.phase_centre_rad.T
    centres = SkyCoord(ra, dec, unit="rad")
    angle, distance = centres.position_angle(SOURCE).rad, centres.separation(SOURCE).rad
    lmn = np.array([np.sin(angle), np.cos(angle), -np.tan(distance / 2)]) * np.sin(distance)
    delay_s = np.einsum("sbx,xs->sb", vis.uvw_m, lmn) / SPEED_OF_LIGHT_M_S
    model = np.exp(2j * np.pi * vis.setup.freq_hz[:, None, None] * delay_s)
    np.testing.assert_allclose(vis.data[:, 0], model, atol=tolerance)
    first, second = antenna_pairs(vis.setup.n_antennas)
    northward_m = (vis.setup.antenna_xyz_m[second] - vis.setup.antenna_xyz_m[first])[:, 2]
    assert np.corrcoef(vis.uvw_m[0, :, 1], northward_m)[0, 1] > 0.9


@pytest.fixture
def uvdata(tmp_path):
    path = tmp_path / "sky.uvh5"
    write_observation(path, observe_sky(SETUP, [Source(1.0, OFFSET)], smear=False))
    with offline():
        yield UVData.from_file(path)


def save(uvdata, path):
    getattr(uvdata, f"write_{path.suffix[1:]}")(str(path))
    return path


def test_casa(read, tmp_path):
    simulate_with_casa(tmp_path / "casa.ms", SETUP, [Source(1.0, OFFSET)])
    measurement_set = import_casatools().ms()
    measurement_set.open(str(tmp_path / "casa.ms"))
    measurement_set.tofits(str(tmp_path / "casa.uvfits"), column="data", multisource=True)
    measurement_set.close()
    for name in ("casa.ms", "casa.uvfits"):
        vis = read(tmp_path / name)
        assert_source_is_in_place(vis)
        np.testing.assert_allclose(vis.setup.mjd, SETUP.mjd, rtol=0, atol=0.01 / 86_400)
        np.testing.assert_allclose(vis.setup.antenna_xyz_m, SETUP.antenna_xyz_m, rtol=0, atol=0.01)


@pytest.mark.parametrize("suffix", ["ms", "uvfits", "uvh5", "miriad"])
def test_pyuvdata(suffix, uvdata, read, tmp_path):
    uvdata.conjugate_bls("u>0")
    vis = read(save(uvdata, tmp_path / f"out.{suffix}"))
    assert_source_is_in_place(vis)
    np.testing.assert_allclose(vis.setup.mjd, SETUP.mjd, rtol=0, atol=0.01 / 86_400)
    np.testing.assert_allclose(vis.setup.antenna_xyz_m, SETUP.antenna_xyz_m, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("frame", "suffix"),
    [("fk4", "ms"), ("fk4", "uvfits"), ("fk4", "uvh5"), ("fk5", "uvfits"), ("fk5", "uvh5")],
)
def test_older_frames(frame, suffix, uvdata, read, tmp_path):
    system, epoch = (FK4(), 1950.0) if frame == "fk4" else (FK5(equinox="J1975"), 1975.0)
    centre = SkyCoord(*SETUP.phase_centre_rad[0], unit="rad").transform_to(system)
    uvdata.phase(
        lon=centre.ra.rad, lat=centre.dec.rad, phase_frame=frame, epoch=epoch, cat_name="x"
    )
    vis = read(save(uvdata, tmp_path / f"out.{suffix}"))
    np.testing.assert_allclose(vis.setup.phase_centre_rad, SETUP.phase_centre_rad, atol=5e-6)
    assert_source_is_in_place(vis)


@pytest.mark.parametrize("suffix", ["uvh5", "miriad"])
def test_drift_scan(suffix, uvdata, read, tmp_path):
    uvdata.unproject_phase()
    vis = read(save(uvdata, tmp_path / f"out.{suffix}"))
    assert len(vis.setup.scans) == 1
    assert_source_is_in_place(vis, tolerance=0.05)
