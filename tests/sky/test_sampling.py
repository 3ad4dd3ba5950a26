from dataclasses import replace

import numpy as np
import pytest

from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.simulate.arrays import random_array
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.sky.dirty_image import Imager, plan_grid
from triflare.sky.sampling import Sampling, Smearing

UNSMEARED = Smearing(frequencies=1, in_time=False)


def sample(seed, **plan):
    rng = np.random.default_rng(seed)
    plan = {"n_steps": 3, "n_channels": 60, "bandwidth_hz": 2e8, "dec_deg": -20} | plan
    setup = plan_observation(random_array(rng, 13, 2000), **plan)
    return rng, Sampling.of(blank_visibilities(setup), np.arange(len(setup.mjd)))


def fringes(uvw_m, freq_hz, offset):
    path_m = uvw_m.astype(float) @ from_phase_centre(offset)
    return np.exp(2j * np.pi * path_m[:, None] * freq_hz[:, None] / SPEED_OF_LIGHT_M_S)


@pytest.mark.parametrize("seed", range(4))
def test_prediction_is_the_fourier_sum_however_the_sub_bands_are_spaced(seed):
    rng, sampling = sample(seed)
    kept = np.flatnonzero(rng.random(60) > 0.1 * seed)
    sampling = replace(sampling.select(bands=kept), smearing=UNSMEARED)
    offsets, flux = rng.normal(0, 0.01, (5, 2)), rng.random((5, len(kept)))
    expected = sum(
        spectrum[:, None] * fringes(sampling.uvw_m, sampling.freq_hz, offset)
        for offset, spectrum in zip(offsets, flux, strict=True)
    )
    np.testing.assert_allclose(sampling.predict(offsets, flux), expected, atol=3e-3)


@pytest.mark.parametrize("n_frequencies", [2, 3, 1000])
def test_smearing_is_the_mean_over_a_sub_band(n_frequencies):
    _, sampling = sample(0, n_channels=8)
    offset, n = np.array([0.01, -0.02]), min(n_frequencies, 100)
    within_hz = ((np.arange(n) + 0.5) / n - 0.5) * sampling.bandwidth_hz[0]
    expected = np.mean(
        [fringes(sampling.uvw_m, sampling.freq_hz + f, offset) for f in within_hz], 0
    )
    smeared = replace(sampling, smearing=Smearing(n_frequencies, in_time=False))
    assert np.abs(expected).min() < 0.3
    np.testing.assert_allclose(smeared.predict(offset[None], np.ones((1, 8))), expected, atol=5e-3)


def test_smearing_is_the_mean_over_a_step():
    _, fine = sample(0, n_steps=51, step_s=2, n_channels=1)
    offset = np.array([[0.01, -0.02]])
    expected = replace(fine, smearing=UNSMEARED).predict(offset, np.ones((1, 1))).mean(axis=0)
    middle = fine.select([25])
    coarse = replace(middle, turn_rad=51 * middle.turn_rad, smearing=Smearing(1, in_time=True))
    assert np.abs(expected).min() < 0.7
    np.testing.assert_allclose(coarse.predict(offset, np.ones((1, 1)))[0], expected, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_phasing_is_the_adjoint_of_prediction_and_pulls_towards_a_source(seed):
    rng, sampling = sample(seed)
    offsets, flux = rng.normal(0, 0.003, (40, 2)), rng.random((40, 60))
    values = (rng.normal(size=(*sampling.shape, 2)) @ (1, 1j)).astype(np.complex64)
    weight = np.ones(sampling.uvw_m.shape[:2], np.float32)
    there = np.sum(sampling.phase_to(offsets, values, weight).real * flux)
    assert there == pytest.approx(np.vdot(sampling.predict(offsets, flux), values).real, abs=0.5)

    source = sampling.predict(offsets[:1], np.ones((1, 60)))
    miss = rng.normal(0, 3e-6, 2)
    pull = sampling.phase_to(offsets[:1] - miss, source, weight).pull.sum(axis=0)[0]
    assert pull @ miss > 0.5 * np.linalg.norm(pull) * np.linalg.norm(miss)


@pytest.mark.parametrize("hour_angle_h", [0, 3])
def test_a_wide_image_keeps_its_sources_to_the_edge(hour_angle_h):
    rng, sampling = sample(
        1, centre_hz=1.5e8, bandwidth_hz=1e7, n_channels=4, hour_angle_h=hour_angle_h
    )
    sampling, weight = replace(sampling, smearing=UNSMEARED), np.ones((3, 78), np.float32)
    grid, kept = plan_grid(sampling, weight, radius=0.15, kept=0.95, max_pixels=1920)
    imager = Imager(grid, sampling, weight)
    assert kept >= 0.95
    for angle in rng.uniform(0, 2 * np.pi, 4):
        offset = 0.14 * np.array([np.sin(angle), np.cos(angle)])
        values = sampling.predict(offset[None], np.ones((1, 4)))
        image = imager(sampling, values).pixels
        found = grid.offsets(*np.unravel_index(image.argmax(), image.shape))
        assert np.hypot(*(found - offset)) < 1.5 * grid.pixel
        assert image.max() > 0.7 * values.size

        first, second = imager.pair((sampling, values), (sampling, -2 * values))
        np.testing.assert_allclose(first.pixels[1:, 1:], image[1:, 1:], atol=0.03 * values.size)
        np.testing.assert_allclose(
            second.pixels[1:, 1:], -2 * image[1:, 1:], atol=0.06 * values.size
        )
