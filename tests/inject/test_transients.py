from dataclasses import replace

import numpy as np
import pytest

from triflare.core.dispersion import dispersion_delay_s
from triflare.ingest.stretches import read_stretch
from triflare.inject.events import add_events
from triflare.inject.noise import flag_at_random
from triflare.inject.shapes import SHAPES
from triflare.inject.transients import Transient
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import mjd_at
from triflare.simulate.sky import Source, observe_sky


def pulse(vis, step, **fields):
    return Transient(**{"mjd": mjd_at(vis.setup, step), "width_s": 4, "flux": 1} | fields)


def dynamic_spectrum(vis, event):
    return add_events(vis, [event]).data[:, 0].real.mean(axis=-1)


def test_a_top_hat_lights_its_steps_as_a_steady_source_would_and_no_others(blank):
    offset = offset_at(3, 70)
    data = add_events(blank, [pulse(blank, 11.5, offset=offset, spectral_index=-2)]).data
    steady = observe_sky(blank.setup, [Source(1, offset, -2)]).data
    np.testing.assert_allclose(data[:, :, 10:14], steady[:, :, 10:14], atol=1e-5)
    assert not data[:, :, :10].any() and not data[:, :, 14:].any()
    assert not blank.data.any()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_has_the_stated_peak_and_width(blank, shape):
    curve = dynamic_spectrum(blank, pulse(blank, 24.5, width_s=20, shape=shape))[0]
    assert curve.max() == pytest.approx(1, abs=0.02)
    assert np.flatnonzero(curve > 0.5).tolist() == list(range(15, 35))


def test_the_shark_fin_is_the_papers(blank):
    curve = dynamic_spectrum(blank, pulse(blank, 4.5, flux=15, shape="shark_fin"))[0]
    np.testing.assert_allclose(np.diff(curve[2:11]), [8, 4, 2, 1, -8, -4, -2, -1], atol=1e-3)


def test_a_pulse_shorter_than_a_step_keeps_its_fluence(blank):
    curve = dynamic_spectrum(blank, pulse(blank, 20.3, width_s=0.01, flux=100))[0]
    assert curve[20] == curve.sum() == pytest.approx(1, rel=1e-3)


def test_dispersion_delays_and_smears_each_channel_and_keeps_its_fluence(blank):
    spectrum = dynamic_spectrum(blank, pulse(blank, 5, width_s=0.5, dm=200, shape="gaussian"))
    np.testing.assert_allclose(spectrum.sum(axis=1), 0.5 * 1.0645, rtol=1e-3)
    centroid = spectrum @ np.arange(60) / spectrum.sum(axis=1)
    np.testing.assert_allclose(centroid - 5, dispersion_delay_s(blank.setup, 200), atol=0.06)
    assert spectrum[0].max() < 0.3  # spread over 2.1 steps


def test_band_limits_and_polarisation(blank):
    event = pulse(blank, 11.5, freq_lo_hz=94e6, freq_hi_hz=96.5e6, polarised=0.5)
    flux = add_events(blank, [event]).data[:, :, 11, 0].real
    np.testing.assert_allclose(flux[:6], np.outer([0, 0, 1, 1, 0.5, 0], [1.5, 0.5]), atol=1e-5)
    assert not flux[6:].any()


def test_missing_samples_stay_missing_whatever_their_uvw(blank, rng):
    event = pulse(blank, 11.5, offset=offset_at(1))
    flagged = flag_at_random(rng, blank, 0.2)
    lost = rng.random(blank.uvw_m.shape[:2]) < 0.3
    flagged.weight[:, :, lost] = 0
    flagged = replace(flagged, uvw_m=np.where(lost[..., None], np.nan, blank.uvw_m))
    expected = add_events(blank, [event]).data * flagged.weight
    np.testing.assert_allclose(add_events(flagged, [event]).data, expected, atol=1e-5)


def test_a_pulse_is_the_same_added_block_by_block(blank):
    event = pulse(blank, 20, shape="gaussian", dm=50, offset=offset_at(1))
    blocks = [read_stretch(blank, range(start, start + 12)) for start in range(0, 60, 12)]
    joined = np.concatenate([add_events(block, [event]).data for block in blocks], axis=2)
    np.testing.assert_array_equal(joined, add_events(blank, [event]).data)
