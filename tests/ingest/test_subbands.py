from dataclasses import replace

import numpy as np
import pytest

from triflare.ingest.averaging import average_visibilities
from triflare.ingest.settings import IngestSettings
from triflare.ingest.subbands import plan_subbands
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES, plan_mode
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, observe_sky


def plan(array, n_channels, centre_hz, bandwidth_hz, **settings):
    setup = plan_observation(
        array, n_steps=1, n_channels=n_channels, centre_hz=centre_hz, bandwidth_hz=bandwidth_hz
    )
    axes = setup.freq_hz, setup.bandwidth_hz, setup.antenna_xyz_m, setup.dish_diameter_m
    return len(plan_subbands(*axes, IngestSettings(**settings)).freq_hz)


def test_automatic_count():
    rng, vla = np.random.default_rng(0), load_array("vla")
    assert plan(random_array(rng, 256, 3000), 512, 154e6, 30e6) == 32  # as many as cost allows
    assert plan(random_array(rng, 7, 50), 64, 150e6, 1e6) == 64
    assert plan(vla, 12, 74e6, 1.5e6) == 12
    assert plan(vla, 512, 5e9, 8e6) == 16
    assert plan(vla, 500, 5e9, 8e6) == 20  # the fewest that are all alike
    assert plan(vla, 503, 5e9, 8e6) == 17
    assert plan(vla, 512, 5e9, 8e6, field_of_view_deg=20) > 16
    assert plan(vla, 512, 5e9, 8e6, subbands=5) == 5


@pytest.mark.parametrize("name", MODES)
@pytest.mark.parametrize("finer", [1, 8])
def test_averaging_keeps_a_source_at_the_half_power_radius(name, finer):
    """Measured on visibilities, overhead, where the baselines look longest."""
    mode = MODES[name]
    mode = replace(mode, n_steps=1, n_channels=finer * mode.n_channels, hour_angle_h=0.0)
    latitude_deg = {"mwa": -26.7, "askap": -26.7, "meerkat": -30.7, "vla": 34.1}[name]
    setup = plan_mode(np.random.default_rng(0), replace(mode, dec_deg=latitude_deg))
    setup = replace(setup, polarisations=("XX",))

    def kept(angle_deg, n_bands):
        source = [Source(1.0, offset_at(mode.half_power_radius_deg, angle_deg))]
        vis = observe_sky(setup, source, smear=False)
        averaged = average_visibilities(vis, IngestSettings(subbands=n_bands))
        model = observe_sky(averaged.setup, source, smear=False).data
        return np.mean(averaged.data * model.conj()).real, averaged.setup

    shares, (averaged, _) = zip(kept(0, 0), kept(90, 0), strict=True)
    assert min(shares) > 0.9
    np.testing.assert_allclose(np.diff(averaged.freq_hz), averaged.bandwidth_hz[0])
    assert min(kept(angle, len(averaged.freq_hz) // 2)[0] for angle in (0, 90)) < 0.9


@pytest.mark.parametrize("seed", range(10))
def test_no_subband_straddles_a_gap(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 60, 4)
    freq_hz = 1e9 + 1e6 * np.concatenate([200 * k + np.arange(n) for k, n in enumerate(sizes)])
    width_hz = np.full(len(freq_hz), 1e6)
    bands = plan_subbands(freq_hz, width_hz, np.zeros((6, 3)), 10, IngestSettings(subbands=16))
    assert len(bands.freq_hz) == 16
    np.testing.assert_allclose(bands.bandwidth_hz, 1e6 * np.bincount(bands.of_channel))


@pytest.mark.parametrize("n_bands", [1, 3, 8, 24])
def test_averaging_in_memory_equals_reading(n_bands, tidy, write, read, expect, assert_same):
    averaged = average_visibilities(expect(tidy, 24), IngestSettings(subbands=n_bands))
    assert_same(averaged, expect(tidy, n_bands))
    assert_same(read(write(tidy, "ms"), subbands=n_bands), averaged)
