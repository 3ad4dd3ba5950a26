"""A centre that drifts is held still, so that the steady sky stays steady."""

from dataclasses import replace

import numpy as np
import pytest
from pyuvdata import UVData

from triflare.core.geometry import track_uvw_m
from triflare.ingest.formats.uvdata import offline
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.simulate.writers.files import write_observation

N_STEPS = 33
SETUP = plan_observation(
    load_array("vla").select(np.arange(0, 27, 4)),
    n_steps=N_STEPS,
    step_s=10,
    n_channels=8,
    centre_hz=300e6,
    bandwidth_hz=8e6,
    polarisations=("XX",),
)


def write_drift(folder, dish_diameter_m, suffix):
    """One source, which the centre passes at the middle step."""
    setup = replace(SETUP, dish_diameter_m=dish_diameter_m)
    write_observation(folder / "tracked.uvh5", blank_visibilities(setup))
    ra, dec = setup.phase_centre_rad[0]
    with offline():
        uvdata = UVData.from_file(folder / "tracked.uvh5")
        uvdata.phase(ra=ra, dec=dec, cat_name="source")
        uvdata.data_array[:] = 1
        for step, jd in enumerate(np.unique(uvdata.time_array)):
            turn_rad = 7.292115e-5 * 10 * (step - N_STEPS // 2)
            rows = uvdata.time_array == jd
            uvdata.phase(ra=ra + turn_rad, dec=dec, cat_name=f"f{step}", select_mask=rows)
        getattr(uvdata, f"write_{suffix}")(str(folder / f"drift.{suffix}"))
    return folder / f"drift.{suffix}"


@pytest.mark.parametrize("suffix", ["uvh5", "uvfits"])
def test_a_new_centre_at_every_step(suffix, read, tmp_path):
    vis = read(write_drift(tmp_path, 25.0, suffix), subbands=1)
    assert len(vis.setup.scans) == 1
    np.testing.assert_allclose(vis.setup.phase_centre_rad, SETUP.phase_centre_rad, atol=1e-7)
    np.testing.assert_allclose(vis.data, 1, atol=0.02)
    np.testing.assert_allclose(vis.uvw_m, track_uvw_m(vis.setup), atol=0.2)


def test_a_drift_through_several_beams_is_several_scans(read, tmp_path):
    vis = read(write_drift(tmp_path, 100.0, "uvh5"))
    assert vis.setup.scans == [range(17), range(17, 33)]
    assert len(np.unique(vis.setup.phase_centre_rad, axis=0)) == 2
    np.testing.assert_allclose(vis.uvw_m, track_uvw_m(vis.setup), atol=0.2)
