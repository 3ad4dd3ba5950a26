"""Inject a truth into a shrunken real sky, and read it back from the records."""

from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.core.geometry import offset_to_radec_deg
from triflare.evaluate.localisation import list_facts
from triflare.evaluate.matching import distance_deg
from triflare.inject.kinds import draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.measure.bands import find_occupied_bands
from triflare.measure.brightness import measure_brightness
from triflare.measure.changes import Curves
from triflare.measure.measurements import Measurement
from triflare.measure.scale import measure_scale
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES
from triflare.simulate.sky import Source

MODE = replace(
    MODES["askap"], n_antennas=16, n_channels=4, bandwidth_hz=12e6, n_steps=36, n_sources=10
)


def plan(seed, raw=False, **changes):
    return plan_real_sky(np.random.default_rng(seed), replace(MODE, **changes), raw=raw)


def brightest(truth):
    inside = [each for each in truth.backdrop.sources if np.hypot(*each.offset) < np.radians(0.8)]
    return max(inside, key=lambda source: source.flux)


@pytest.mark.parametrize("images", [True, False])
def test_a_polarised_pulse_at_an_empty_place_has_its_flux_and_no_steady_flux(images):
    truth = plan(0)
    pulse = replace(truth.pulse(150, 1, 17, offset_at(0.5, 100)), polarised=0.8)
    records = list_facts(truth.observe([pulse]), images=images)
    assert len(records) == 1 + images
    for each in records:
        assert abs(each.brightness.flux - pulse.flux) < 3 * each.brightness.flux_error
        assert each.brightness.flux_error < 0.03 * pulse.flux
        assert each.brightness.steady_flux < 0.02 * pulse.flux
        assert each.focus.explained > 0.9 and each.focus.unevenness < 0.1
        assert each.location.origin == "field" and each.bands == range(4)


@pytest.mark.parametrize("images", [True, False])
def test_a_flare_has_its_source_under_it_and_the_others_do_not_share_it(images):
    truth = plan(1).with_brightest(1.0)
    source = brightest(truth)
    flare = replace(truth.pulse(10, 1, 17, source.offset), flux=0.5 * source.flux)
    records = list_facts(truth.observe([flare]), images=images)
    assert len(records) == 1 + images
    for each in records:
        assert each.brightness.steady_flux == pytest.approx(source.flux, rel=0.1)
        assert each.brightness.flux == pytest.approx(flare.flux, rel=0.1)
        assert each.others.count > 0 and abs(each.others.change) < 0.1 or not images
    assert records[0].steady.share == pytest.approx(0.45, abs=0.15)


def test_closure_triggers_are_placed_on_solved_phases_with_the_error_of_their_frame():
    truth = plan(2, raw=True)
    pulse = truth.pulse(150, 1, 17, offset_at(0.5, 100))
    by_closure, in_images = list_facts(truth.observe([pulse]))
    place = offset_to_radec_deg(pulse.offset, truth.setup.phase_centre_rad[0])
    assert isinstance(by_closure, Measurement)
    assert distance_deg(by_closure.location, *place) < 3 * by_closure.location.error_deg
    assert by_closure.location.error_deg == pytest.approx(in_images.location.error_deg, rel=0.3)


def test_scintillation_shows_in_the_other_sources():
    truth, scatters = plan(3, sefd_jy=200), []
    twinkling = draw_event(np.random.default_rng(0), "scintillation", truth.backdrop, step=0)
    changes = np.random.default_rng(1).normal(1, 0.15, twinkling.brightness.shape)
    for events in [], [replace(twinkling, brightness=changes)]:
        pulse = replace(truth.pulse(10, 1, 17, offset_at(0.5, 100)), flux=brightest(truth).flux)
        scatters.append(list_facts(truth.observe([*events, pulse]))[0].others.scatter)
    assert scatters[0] < 0.03 and scatters[1] == pytest.approx(0.16, abs=0.06)


@pytest.mark.parametrize("pulse", [slice(20, 21), slice(20, 24)])
@pytest.mark.parametrize("noise_too", [True, False])
def test_a_jump_of_the_whole_scale_raises_the_noise_and_a_brighter_source_does_not(
    pulse, noise_too
):
    rng = np.random.default_rng(0)
    setup = triflare.plan_observation(triflare.load_array("vla"), n_steps=50, n_channels=4)
    vis = triflare.observe_sky(setup, [Source(20, (0, 0))])
    vis.data[:] *= rng.normal(1, 0.01, (50, 1)).astype(np.float32)
    vis = triflare.add_noise(rng, vis) if noise_too else vis
    vis.data[:, :, pulse] *= 1.3
    vis = vis if noise_too else triflare.add_noise(rng, vis)
    scale = measure_scale(vis, np.arange(50), pulse, range(4))
    assert scale.change == pytest.approx(0.3, abs=0.04)
    assert scale.noise_change == pytest.approx(0.3 * noise_too, abs=0.06)
    assert scale.scatter == pytest.approx(0.011 / np.sqrt(pulse.stop - pulse.start), rel=0.5)


@pytest.mark.parametrize("snr", [4, 300])
@pytest.mark.parametrize("shape", ["top_hat", "gaussian", "triangle"])
def test_the_error_of_a_peak_is_true_for_any_shape(rng, shape, snr):
    time, pulls = (np.arange(70) - 34.5) / 8, []
    profiles = {"top_hat": abs(time) < 0.5, "gaussian": 16 ** -(time**2)}
    profile = snr * profiles.get(shape, np.maximum(1 - abs(time), 0))
    for _ in range(40):
        flux = 2 + profile * rng.normal(1, 0.01) + rng.normal(size=70)  # the gains wander by 1%
        curves = Curves(flux[:, None], np.ones((70, 1)), np.ones((70, 1)))
        found = measure_brightness(curves, slice(31, 39), (0.0, 0.0))
        pulls.append((found.flux - profile.max()) / found.flux_error)
    assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.6


@pytest.mark.parametrize(("lit", "height"), [(range(16, 17), 9), (range(5, 9), 4), (range(64), 1)])
def test_the_band_is_the_part_that_shows_the_event(rng, lit, height):
    spectrum = rng.normal(size=64)
    spectrum[lit] += height
    found = find_occupied_bands(np.arange(64), spectrum)
    assert abs(found.start - lit.start) <= 1 and abs(found.stop - lit.stop) <= 1
