import numpy as np
import pytest

from triflare.ingest.averaging import average_visibilities
from triflare.ingest.settings import IngestSettings
from triflare.ingest.subbands import plan_subbands
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.geometry import offset_at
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
    assert plan(load_array("mwa"), 768, 154e6, 30e6) == 32
    assert plan(random_array(rng, 256, 3000), 512, 154e6, 30e6) == 32
    assert plan(random_array(rng, 7, 50), 64, 150e6, 1e6) == 64
    assert plan(vla, 12, 74e6, 1.5e6) == 12
    assert plan(vla, 512, 5e9, 8e6) == 16
    assert plan(vla, 512, 1.4e9, 256e6) == 128
    assert plan(vla, 512, 5e9, 8e6, field_of_view_deg=20) > 16
    assert plan(vla, 512, 5e9, 8e6, subbands=5) == 5


def test_source_at_the_edge_of_the_beam_survives():
    setup = plan_observation(load_array("vla"), n_steps=1, n_channels=256, bandwidth_hz=40e6)
    vis = observe_sky(setup, [Source(1.0, offset_at(0.29, 40))], smear=False)
    assert np.median(abs(average_visibilities(vis, IngestSettings()).data)) > 0.8
    assert np.median(abs(average_visibilities(vis, IngestSettings(subbands=2)).data)) < 0.5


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
