from dataclasses import replace

import numpy as np
import pytest

from triflare.filters.difference import difference
from triflare.inject.events import add_events
from triflare.inject.noise import add_noise, draw_antenna_levels, flag_at_random
from triflare.inject.transients import Transient
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import mjd_at, plan_observation
from triflare.simulate.sky import Source, observe_sky


@pytest.fixture(scope="module")
def vis():
    rng = np.random.default_rng(0)
    setup = plan_observation(load_array("vla"), n_steps=80, n_scans=2, n_channels=2)
    levels = draw_antenna_levels(rng, 27, scatter=0.3, noisy_antenna=8)
    return flag_at_random(rng, add_noise(rng, observe_sky(setup, [Source(50)]), 1, levels), 0.05)


def power_by_baseline(differences, steps=slice(None)):
    power = (np.abs(differences.data[:, :, steps]) ** 2).sum((0, 1, 2))
    return power / differences.weight[:, :, steps].sum((0, 1, 2))


@pytest.mark.parametrize("unit", [1e-14, 1, 1e14])
def test_uneven_noise_is_whitened_in_any_unit(vis, unit):
    power = power_by_baseline(difference(replace(vis, data=vis.data * np.float32(unit))))
    assert power.mean() == pytest.approx(1, abs=0.03) and power.std() < 0.1


def test_a_bright_pulse_does_not_inflate_the_noise(vis):
    pulse = Transient(mjd=mjd_at(vis.setup, 30), width_s=3, flux=1e4)
    before_it = power_by_baseline(difference(add_events(vis, [pulse])), slice(25))
    assert before_it.mean() == pytest.approx(1, abs=0.05)


def test_no_difference_crosses_a_gap_or_a_flag(vis):
    expected = vis.weight * np.roll(vis.weight, 1, axis=2)
    expected[:, :, [0, 40]] = 0
    assert np.array_equal(difference(vis).weight, expected)
