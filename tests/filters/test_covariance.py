import numpy as np
import pytest

from triflare.filters.covariance import remove_fringes

SHAPE = 64, 16, 5  # step, band, baseline


def noise(rng):
    return (rng.normal(size=(*SHAPE, 2)) @ (1, 1j)).astype(np.complex64)


@pytest.mark.parametrize("flagged", [0, 0.05])
def test_a_fringe_goes_and_a_pulse_stays(flagged):
    rng = np.random.default_rng(0)
    turns = np.arange(64)[:, None, None] * rng.uniform(-0.3, 0.3, 5) + rng.random(SHAPE[1:])
    weight = (rng.random(SHAPE) >= flagged).astype(np.float32)
    values = (noise(rng) + 30 * np.exp(2j * np.pi * turns)).astype(np.complex64)
    values[30] += 3
    values *= weight
    remove_fringes(values, weight)
    assert np.delete(values, 30, axis=0).real.std() < 1.2
    assert values[30].real.mean() > 2


def test_noise_passes_and_its_level_is_measured():
    values = 3 * noise(np.random.default_rng(1))
    before = values.copy()
    floor = remove_fringes(values, np.ones(SHAPE, np.float32))
    np.testing.assert_allclose(floor, 9, rtol=0.15)
    assert np.std(values - before) < 0.1 * np.std(before)


def test_weights_that_change_in_time_and_are_true_are_left_alone():
    weight = np.ones(SHAPE, np.float32)
    weight[20:30] = 3
    values = noise(np.random.default_rng(2)) / np.sqrt(weight)
    np.testing.assert_allclose(remove_fringes(values, weight), 1, rtol=0.15)
