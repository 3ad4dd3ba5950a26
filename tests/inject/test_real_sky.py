from dataclasses import replace

import numpy as np
import pytest

from triflare.core.baselines import antenna_pairs
from triflare.core.errors import InputError
from triflare.core.geometry import from_phase_centre, ground_axes, track_uvw_m, uvw_axes
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S
from triflare.inject.real_sky import EXTRAS, observe_real_sky, plan_real_sky
from triflare.simulate.modes import MODES, plan_mode
from triflare.simulate.population import draw_population
from triflare.simulate.real_sky import predict_sky
from triflare.simulate.wander import draw_wander

SMALL = replace(MODES["askap"], n_antennas=30, n_channels=4, n_steps=12, n_sources=20)


def plan(mode=SMALL, **options):
    return plan_real_sky(np.random.default_rng(0), mode, **options)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [("mwa", 3, 8), ("askap", 3, 8), ("meerkat", 3, 8), ("vla", 0.25, 1)],
)
def test_a_typical_sky_has_its_known_rms(name, least, most):
    rng, mode = np.random.default_rng(0), MODES[name]
    rms_jy = [np.linalg.norm(draw_population(rng, mode).flux_jy) for _ in range(100)]
    assert least < np.median(rms_jy) / mode.noise_jy < most


@pytest.mark.parametrize("name", MODES)
def test_fields_are_well_above_the_horizon(name):
    for seed in range(10):
        setup = plan_mode(np.random.default_rng(seed), MODES[name])
        towards = uvw_axes(setup.mjd, setup.phase_centre_rad)[:, 2]
        assert np.min(towards @ ground_axes(setup.antenna_xyz_m)[2]) > np.sin(np.radians(40))


def test_wander_has_its_rms_and_its_time_scale():
    series = draw_wander(np.random.default_rng(0), plan().setup, 100, (5000,))
    assert series.std() == pytest.approx(1, abs=0.03)
    assert np.mean(series[0] * series[10]) == pytest.approx(1 / np.e, abs=0.05)


@pytest.mark.parametrize("smear", [False, True])
def test_the_sky_and_a_pulse_equal_a_direct_sum(smear):
    mode = replace(SMALL, bandwidth_hz=8e6, step_s=60.0, n_steps=2)
    truth = plan(mode, extras=["smearing"] * smear)
    setup, components = truth.setup, truth.sky.components
    still = replace(truth.sky, shift_rad=0 * truth.sky.shift_rad)
    across = (np.arange(15) - 7) / 15 if smear else np.zeros(1)
    times = [setup.mjd + part * mode.step_s / SECONDS_PER_DAY for part in across]
    uvw_m = np.array([track_uvw_m(replace(setup, mjd=mjd))[0] for mjd in times])
    turns_per_m = (setup.freq_hz[0] + across * setup.bandwidth_hz[0]) / SPEED_OF_LIGHT_M_S
    path_m = uvw_m @ from_phase_centre(components.offset).T
    fringes = np.exp(2j * np.pi * np.multiply.outer(turns_per_m, path_m)).mean(axis=(0, 1))
    flux_jy = components.spectra_jy(setup.freq_hz / mode.centre_hz)[0] * still.brightness[0]
    found = predict_sky(setup, still, smear=smear).data[0, 0, 0]
    np.testing.assert_allclose(found, fringes @ flux_jy, atol=0.02 * flux_jy.max())

    pulse = truth.pulse(1000, 1, 0, tuple(components.offset[0]))
    added = (truth.observe([pulse]).data - truth.observe().data)[0, 0, 0] / pulse.flux
    first, second = antenna_pairs(setup.n_antennas)
    gains = truth.gain_wander[0, first].conj() * truth.gain_wander[0, second]
    np.testing.assert_allclose(added / gains, fringes[:, 0], atol=0.02)


@pytest.mark.parametrize("width", [1, 4])
def test_a_pulse_has_its_thermal_snr_against_the_measured_noise(width):
    truth = plan(replace(SMALL, n_sources=0))
    noise = truth.observe().data
    pulse = truth.observe([truth.pulse(20, width, 6, (0.01, 0))]).data - noise
    assert np.linalg.norm(pulse) / noise.real.std() == pytest.approx(20, rel=0.02)


def test_raw_data_are_the_calibrated_ones_times_the_true_gains():
    raw, calibrated = plan(raw=True), plan()
    first, second = antenna_pairs(SMALL.n_antennas)
    gains = (raw.bandpass[..., first].conj() * raw.bandpass[..., second])[:, :, None]
    np.testing.assert_allclose(raw.observe().data, calibrated.observe().data * gains, atol=1e-5)
    assert abs(np.mean(gains)) < 0.2
    assert np.degrees(np.angle(raw.gain_wander).std()) == pytest.approx(2, rel=0.3)


@pytest.mark.parametrize("extra", EXTRAS)
def test_each_extra_changes_the_data(extra):
    vis = observe_real_sky(np.random.default_rng(0), SMALL, extras=[extra])
    assert np.abs(vis.data - plan().observe().data).max() > 0.01 * np.abs(vis.data).mean()
    assert np.isfinite(vis.data).all()
    assert not vis.data[vis.weight == 0].any()


def test_an_unknown_extra_is_refused():
    with pytest.raises(InputError, match="give any of smearing"):
        plan(extras=["smear"])
