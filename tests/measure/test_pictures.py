"""What the picture of a placed candidate shows is flux, whichever search found it."""

from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.inject.real_sky import plan_real_sky
from triflare.inject.sky_events import DriftingBurst
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES

MODE = replace(
    MODES["askap"], n_antennas=20, n_channels=8, bandwidth_hz=24e6, n_steps=36, n_sources=6
)
TRUTH = plan_real_sky(np.random.default_rng(1), MODE)


def brightest(event, images):
    imaging = triflare.ImagingSettings(enabled=images)
    return triflare.search(TRUTH.observe([event]), imaging=imaging).candidates[0]


@pytest.mark.parametrize("images", [True, False])
def test_a_flat_flare_is_flat_and_its_steady_source_shows(images):
    sources = [each for each in TRUTH.backdrop.sources if np.hypot(*each.offset) < 0.015]
    source = max(sources, key=lambda each: each.flux)
    flare = replace(TRUTH.pulse(300, 1, 17, source.offset), shape="top_hat")
    row = brightest(flare, images)
    evidence = row.evidence
    peak = np.nanargmax(evidence.light_curve)
    assert evidence.light_curve[peak] == pytest.approx(row.flux, rel=0.03)
    assert evidence.dynamic_spectrum[:, peak] == pytest.approx(flare.flux, rel=0.1)
    assert np.nanmin(evidence.dynamic_spectrum) > -0.1 * flare.flux
    assert evidence.steady_sky[32, 32] == pytest.approx(source.flux, rel=0.2)


def test_a_drifting_burst_has_the_flux_of_its_crest_and_does_not_fade():
    pulse = TRUTH.pulse(200, 2, 17, offset_at(0.3, 10))
    low, high = TRUTH.setup.edges_hz.min(), TRUTH.setup.edges_hz.max()
    band = {"freq_lo_hz": low, "freq_hi_hz": high}
    burst = DriftingBurst(**vars(pulse) | band, drift_hz_s=(low - high) / (4 * pulse.width_s))
    row, by_closure = (brightest(burst, images) for images in (True, False))
    evidence = row.evidence
    peaks = np.nanmax(evidence.dynamic_spectrum, axis=1)
    assert peaks == pytest.approx(peaks.mean(), rel=0.1)
    crest = burst.dynamic_spectrum(TRUTH.setup)[1].max()
    assert [row.flux, by_closure.flux] == pytest.approx([crest, crest], rel=0.05)
    during = np.abs(evidence.time_s) < 1.5 * pulse.width_s
    assert evidence.light_curve[during] == pytest.approx(row.flux, rel=0.1)
    assert abs(evidence.steady_sky[32, 32]) < 0.02 * row.flux
