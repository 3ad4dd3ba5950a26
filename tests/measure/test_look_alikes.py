"""Bursts outside the field, the Sun, the Moon and Jupiter, and sources that move."""

from dataclasses import replace

import erfa
import numpy as np
import pytest
from astropy import units
from astropy.coordinates import get_body_barycentric
from astropy.time import Time

from triflare.core.geometry import direction_of, ground_axes, offset_to_radec_deg, uvw_axes
from triflare.evaluate.localisation import Trial, draw_step, list_facts
from triflare.inject.emitters import Emitter
from triflare.inject.gains import draw_gains
from triflare.inject.kinds import draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.measure.bodies import find_bodies, name_body
from triflare.measure.positions import Location
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.modes import MODES

MODE = replace(MODES["mwa"], n_antennas=24, n_channels=8, bandwidth_hz=2e6, step_s=2, n_sources=5)


def plan(seed, raw=False, **changes):
    return plan_real_sky(np.random.default_rng(seed), replace(MODE, **changes), raw=raw)


def crossing(truth, snr, rate_deg_s, n_steps, distance_m=2e7):
    """It shines as it passes 3 degrees from the phase centre, at step 14."""
    setup, pulse = truth.setup, truth.pulse(snr, 1, 14, (0, 0))
    axes = uvw_axes(setup.mjd[14:15], setup.phase_centre_rad[:1])[0]
    axes = axes @ ground_axes(setup.antenna_xyz_m).T
    return Emitter(
        kind="satellite",
        mjd=pulse.mjd,
        width_s=n_steps * MODE.step_s,
        flux=pulse.flux,
        position_m=distance_m * direction_of(offset_at(3, 40)) @ axes,
        velocity_m_s=distance_m * np.radians(rate_deg_s) * axes[1],
        response=np.ones(setup.n_antennas),
    )


@pytest.mark.parametrize(("phases", "largest_error_deg"), [(0, 0.02), (10, 0.3)])
def test_a_burst_far_outside_the_field_is_placed_by_its_phases_or_its_delays(
    rng, phases, largest_error_deg
):
    setup = draw_step(rng, load_array("vla"), 1.4e9, 1e6, 32)
    for distance_deg, angle_deg in (8, 0), (20, 120), (35, 240):
        trial = Trial(setup, 500, draw_gains(rng, setup, phase_rad=phases))
        found, distance = trial.transient(rng, offset_at(distance_deg, angle_deg))
        assert found.origin == "outside" and f"{distance_deg}" in found.remark
        assert distance < 3 * found.error_deg < 3 * largest_error_deg


def test_a_solar_burst_is_named():
    truth = plan(0, ra_deg=300, beam_fwhm_deg=10)
    burst = draw_event(np.random.default_rng(0), "sun", truth.backdrop, step=14, snr=500)
    (found,) = list_facts(truth.observe([burst]), images=False)
    assert found.location.body == "the Sun" and found.location.remark == "it comes from the Sun"


@pytest.mark.parametrize("body", ["the Sun", "the Moon", "Jupiter"])
def test_each_body_is_where_astropy_has_it(body):
    xyz_m, time = load_array("mwa").antenna_xyz_m, Time(60123.4, format="mjd", scale="tdb")
    position = get_body_barycentric(body.split()[-1], time) - get_body_barycentric("earth", time)
    site_m = erfa.c2t00b(erfa.DJM0, time.mjd, erfa.DJM0, time.mjd, 0, 0).T @ xyz_m[0]
    seen_m = position.xyz.to_value(units.m) - site_m
    assert np.degrees(erfa.sepp(seen_m, find_bodies(time.mjd, xyz_m)[body])) < 0.01
    ra_deg, dec_deg = np.degrees(erfa.c2s(seen_m))
    for north_deg, name in (0, body), (1.5, ""):
        location = Location(ra_deg, dec_deg + north_deg, 0.01, origin="outside")
        assert name_body(location, time.mjd, xyz_m).body == name


@pytest.mark.parametrize(
    ("snr", "rate_deg_s", "options"),
    [(18, 1, {}), (60, 0.08, {}), (150, 1, {"raw": True, "n_sources": 0})],
    ids=["a trail in images", "one smeared peak", "closure alone in raw data"],
)
def test_a_satellite_is_moving_at_its_rate(snr, rate_deg_s, options):
    truth = plan(1, **options)
    records = list_facts(truth.observe([crossing(truth, snr, rate_deg_s, n_steps=5)]))
    assert records and {each.location.origin for each in records} == {"moving"}
    for each in records:
        assert each.location.rate_deg_s == pytest.approx(rate_deg_s, rel=0.3)
        assert "° a second" in each.location.remark


def test_pulses_from_three_places_in_three_steps_are_not_moving():
    truth = plan(2)
    offsets = offset_at(3, 0), offset_at(4, 130), offset_at(2, 250)
    pulses = [truth.pulse(150, 1, 13 + index, offset) for index, offset in enumerate(offsets)]
    records = list_facts(truth.observe(pulses))
    assert {each.location.origin for each in records} <= {"field", "unknown"}
    for offset in offsets:
        ra_deg, _ = offset_to_radec_deg(offset, truth.setup.phase_centre_rad[0])
        assert any(abs(each.location.ra_deg - ra_deg) < 0.1 for each in records)


def test_an_image_trigger_gives_the_distance_of_its_curved_wavefront():
    truth = plan(3, n_antennas=40)
    *_, found = list_facts(truth.observe([crossing(truth, 25, 0, n_steps=1, distance_m=2e4)]))
    assert found.focus.distance_m == pytest.approx(2e4, rel=0.3) and found.focus.bend_sigmas > 5
