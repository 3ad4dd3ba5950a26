import numpy as np
import pytest

from triflare.core.baselines import antenna_pairs, to_matrix
from triflare.filters.noise_level import measure_noise
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise, draw_antenna_levels, flag_at_random
from triflare.simulate.sky import Source, observe_sky


def test_noise_has_its_level_on_each_baseline_and_is_measured_back(rng, blank):
    levels = draw_antenna_levels(rng, 12, noisy_antenna=5)
    first, second = antenna_pairs(12)
    expected = 3 * levels[first] * levels[second]
    vis = add_noise(rng, blank, 3, levels)
    for part in (vis.data.real, vis.data.imag):
        np.testing.assert_allclose(part.std(axis=(0, 1, 2)), expected, rtol=0.07)
    np.testing.assert_allclose(measure_noise(vis).mean(axis=(0, 1)), expected, rtol=0.07)


def test_flagged_samples_get_no_noise(rng, blank):
    vis = add_noise(rng, flag_at_random(rng, blank, 0.25))
    assert np.mean(vis.weight == 0) == pytest.approx(0.25, abs=0.01)
    np.testing.assert_array_equal(vis.data == 0, vis.weight == 0)


def test_gains_scramble_each_polarisations_phases_and_leave_closure_phases(rng, blank):
    gains = draw_gains(rng, blank.setup, amplitude=0.2, delay_s=1e-7, ripple=0.1, drift_rad=0.5)
    data = apply_gains(observe_sky(blank.setup, [Source(1)]), gains).data
    matrix = to_matrix(data)
    closure = matrix[..., 0, 5] * matrix[..., 5, 9] * matrix[..., 9, 0]
    np.testing.assert_allclose(np.angle(closure), 0, atol=1e-5)
    assert abs(data.mean()) < 0.2
    assert abs(np.mean(data[:, 0] * data[:, 1].conj())) < 0.3


def test_drifts_are_slow_and_of_the_stated_size(rng, blank):
    gains = draw_gains(rng, blank.setup, drift_rad=0.2, drift_amplitude=0.05)
    log_gain = np.log(gains.drift(60_000 + np.arange(20_000) / 86_400))
    assert (log_gain.real.std(), log_gain.imag.std()) == pytest.approx((0.05, 0.2), rel=0.05)
    assert np.abs(np.diff(log_gain, axis=0)).max() < 0.01
