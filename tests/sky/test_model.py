from dataclasses import replace

import numpy as np
import pytest

from triflare.core.baselines import baseline_gains
from triflare.core.fields import list_fields
from triflare.inject.noise import add_noise
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.arrays import random_array
from triflare.simulate.modes import MODES
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, observe_sky
from triflare.sky.chunk import read_chunk
from triflare.sky.smoothing import wiener_smooth
from triflare.sky.subtraction import fit_chunk
from triflare.sky.survey import survey_sky

MODE = replace(
    MODES["askap"], n_antennas=24, n_channels=8, bandwidth_hz=24e6, n_steps=24, n_sources=30
)


@pytest.mark.parametrize(("seed", "raw"), [(0, False), (1, True)])
def test_the_model_takes_a_real_sky_down_to_the_noise(seed, raw):
    truth = plan_real_sky(np.random.default_rng(seed), MODE, raw=raw)
    vis = truth.observe()
    sky = survey_sky(vis).fields[0].plan.sky
    fit = fit_chunk(read_chunk(vis, np.arange(24), sky.bandpass), sky)
    gains = np.abs(sky.bandpass / truth.bandpass).mean()
    residuals = (fit.chunk.data[0] - fit.steady).ravel()
    assert vis.data.real.std() > 2 * MODE.noise_jy
    assert residuals.real.std() * gains < 1.15 * MODE.noise_jy
    if not raw:
        components = truth.sky.components
        brightest = components.offset[components.flux_jy.argmax()]
        assert np.hypot(*(sky.offset - brightest).T).min() < np.radians(10 / 3600)


def test_smoothing_keeps_what_the_series_share_and_drops_noise():
    rng = np.random.default_rng(0)
    slow = np.sin(np.linspace(0, 5, 80)[:, None] + rng.uniform(0, 6, 30))
    noise = rng.normal(0, 1, slow.shape)
    assert np.std(wiener_smooth(slow + noise, np.ones(30)) - slow) < 0.3
    assert np.std(wiener_smooth(noise, np.ones(30))) < 0.1
    np.testing.assert_allclose(wiener_smooth(noise, np.full(30, 1e-8)), noise, atol=1e-5)


def test_scans_on_one_direction_are_one_field_and_its_chunks_cover_it():
    setup = plan_real_sky(np.random.default_rng(0), replace(MODE, n_steps=900, n_scans=6)).setup
    centres = setup.phase_centre_rad + 0.1 * (setup.scan % 2)[:, None]
    centres[setup.scan == 5, 0] += np.arange(150) * 1e-4
    setup = replace(setup, phase_centre_rad=centres)
    target, calibrator, drift = list_fields(setup)
    assert [len(field.scans(setup)) for field in (target, calibrator, drift)] == [3, 2, 1]
    assert "moves" in drift.obstacle and not target.obstacle
    chunks = target.chunks(setup)
    np.testing.assert_array_equal(np.concatenate(chunks), target.steps)
    assert max(map(len, chunks)) <= 128


@pytest.mark.parametrize("seed", range(4))
def test_a_sky_too_faint_to_calibrate_on_leaves_the_gains_alone(seed):
    rng = np.random.default_rng(seed)
    setup = plan_observation(random_array(rng, 12, 500), n_steps=40, n_channels=2)
    vis = add_noise(rng, observe_sky(setup, [Source(0.25, (0.002, 0.001))]))
    sky = survey_sky(vis).fields[0].plan.sky
    fit = fit_chunk(read_chunk(vis, np.arange(40), sky.bandpass), sky)
    assert sky.spectrum.mean(axis=1).max() == pytest.approx(0.25, rel=0.2)
    assert np.std(fit.gains) < 0.2


def test_a_flare_in_the_side_lobes_does_not_pull_the_gains():
    truth = plan_real_sky(np.random.default_rng(0), MODE)
    vis, far = truth.observe(), np.array([0.06, 0.01])
    sky = survey_sky(vis).fields[0].plan.sky
    chunk = read_chunk(vis, np.arange(24), sky.bandpass)
    own_gains = np.exp(1j * np.random.default_rng(1).normal(0, 0.6, 24))
    fringes = chunk.sampling.predict(far[None], np.full((1, 1), 2 * vis.data.real.std()))
    chunk.data[:] += fringes * baseline_gains(own_gains)

    def pull_rad(radius):
        gains = fit_chunk(chunk, replace(sky, radius=radius), [far]).gains
        return np.angle(baseline_gains(gains)).std()

    assert pull_rad(sky.radius) < 0.5 * pull_rad(1.0)


def test_a_source_that_brightens_in_the_side_lobes_becomes_a_flare_as_a_whole():
    vis, far = plan_real_sky(np.random.default_rng(0), MODE).observe(), np.array([[0.06, 0.01]])
    sky, spectrum = survey_sky(vis).fields[0].plan.sky, np.full((1, 8), vis.data.real.std())
    sky = replace(
        sky, offset=np.vstack([sky.offset, far]), spectrum=np.vstack([sky.spectrum, spectrum])
    )
    chunk = read_chunk(vis, np.arange(24), sky.bandpass)
    chunk.data[:] += replace(chunk.sampling, smearing=sky.smearing).predict(far, 4 * spectrum)
    fit = fit_chunk(chunk, sky)
    assert np.hypot(*fit.sources.offset.T).max() < sky.radius
    assert any(np.hypot(*flare.offset) > sky.radius for flare in fit.flares)
