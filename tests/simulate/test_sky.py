from dataclasses import replace

import numpy as np
import pytest

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs
from triflare.core.errors import InputError
from triflare.core.geometry import ground_axes, track_uvw_m, uvw_axes
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.model import simulate_sky
from triflare.simulate.schedule import plan_observation
from triflare.simulate.settings import SimulateSettings
from triflare.simulate.sky import Source, draw_sources, observe_sky


@pytest.mark.parametrize("seed", range(5))
def test_the_predictor_equals_the_measurement_equation(seed):
    rng = np.random.default_rng(seed)
    array = random_array(rng, int(rng.integers(4, 40)), 10 ** rng.uniform(2, 5))
    setup = plan_observation(array, n_steps=3, n_channels=4, hour_angle_h=rng.uniform(-4, 4))
    sources = draw_sources(rng, 3, 10, 1.0)
    vis, freq_hz = observe_sky(setup, sources, smear=False), setup.freq_hz[:, None, None]
    expected = 0
    for source in sources:
        east, north = source.offset
        path_m = vis.uvw_m @ (east, north, np.sqrt(1 - east**2 - north**2) - 1)
        flux = source.flux * (freq_hz / freq_hz.mean()) ** source.spectral_index
        expected += flux * np.exp(2j * np.pi * path_m * freq_hz / SPEED_OF_LIGHT_M_S)
    np.testing.assert_allclose(vis.data[:, 1], expected, atol=1e-5)


def test_a_wide_channel_is_the_mean_of_narrow_ones():
    def observe(n_channels, smear):
        setup = plan_observation(load_array("vla"), n_steps=2, n_channels=n_channels)
        return observe_sky(setup, [Source(1.0, offset_at(0.3, 40))], smear=smear).data

    wide = observe(1, smear=True)[0]
    assert np.abs(wide).min() < 0.1
    np.testing.assert_allclose(wide, observe(256, smear=False).mean(axis=0), atol=1e-3)


def test_cross_hands_see_nothing_of_an_unpolarised_sky():
    hands = ("XX", "XY", "YX", "YY")
    setup = plan_observation(load_array("atca"), n_steps=1, polarisations=hands)
    data = observe_sky(setup, [Source(2.0)]).data
    np.testing.assert_allclose(data.mean(axis=(0, 2, 3)), [2, 0, 0, 2], atol=1e-6)


def test_scans_are_parted_by_gaps():
    setup = plan_observation(load_array("atca"), n_steps=6, step_s=2, n_scans=2, gap_s=30)
    assert setup.scans == [range(3), range(3, 6)]
    np.testing.assert_allclose(np.diff(setup.mjd) * SECONDS_PER_DAY, [2, 2, 32, 2, 2], atol=1e-5)


@pytest.mark.parametrize("hour_angle_h", [-3, 0, 2])
def test_the_field_rises_in_the_east_and_passes_overhead(hour_angle_h):
    setup = plan_observation(load_array("vla"), n_steps=1, hour_angle_h=hour_angle_h)
    towards = uvw_axes(setup.mjd, setup.phase_centre_rad)[0, 2]
    east = ground_axes(setup.antenna_xyz_m)[0] @ towards
    expected = -np.cos(setup.phase_centre_rad[0, 1]) * np.sin(np.radians(15 * hour_angle_h))
    assert east == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("lost", [np.nan, 0])
def test_antenna_uvw_come_back_from_the_rows_that_have_any(lost):
    rng = np.random.default_rng(0)
    uvw_m = track_uvw_m(plan_observation(load_array("vla"), n_steps=20))
    missing = rng.random(uvw_m.shape[:2]) < np.linspace(0, 1, 20)[:, None]
    antennas_m = antenna_uvw_m(np.where(missing[..., None], lost, uvw_m))
    first, second = antenna_pairs(27)
    rebuilt_m = antennas_m[:, second] - antennas_m[:, first]
    np.testing.assert_allclose(rebuilt_m[~missing], uvw_m[~missing], atol=1e-8)
    assert np.isfinite(antennas_m).all()


def test_blocks_add_up_to_the_whole_observation():
    model = simulate_sky(SimulateSettings(n_steps=100, n_sources=2))
    blocks = [block.data for block in model.blocks()]
    assert len(blocks) > 1
    whole = observe_sky(model.setup, model.sources).data
    np.testing.assert_allclose(np.concatenate(blocks, axis=2), whole, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"), [({"dec_deg": -80}, "horizon"), ({"bandwidth_mhz": 3000}, "below 0 Hz")]
)
def test_an_impossible_observation_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        simulate_sky(replace(SimulateSettings(), **change))
