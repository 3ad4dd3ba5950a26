from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import offset_to_radec_deg
from triflare.evaluate.localisation import (
    Trial,
    draw_step,
    fringes_of_step,
    grid_array,
    locate_step,
)
from triflare.evaluate.matching import distance_deg
from triflare.inject.events import add_events
from triflare.inject.gains import draw_gains
from triflare.inject.noise import add_noise, flag_at_random
from triflare.inject.transients import Transient
from triflare.measure.positions import image_source
from triflare.measure.settings import LocaliseSettings
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.geometry import draw_offset, offset_at
from triflare.simulate.schedule import blank_visibilities, mjd_at, plan_observation
from triflare.simulate.sky import Source, observe_sky

NO_FLOOR = LocaliseSettings(phase_floor_deg=0, veto=False)


@pytest.mark.parametrize("phase_rad", [0, 0.3])
def test_the_error_covers_two_thirds_with_and_without_calibration_errors(rng, vla, phase_rad):
    ratios = []
    for _ in range(60):
        trial = Trial(vla, 30, draw_gains(rng, vla, phase_rad=phase_rad), NO_FLOOR)
        found, distance = trial.transient(rng, draw_offset(rng, 0.4))
        ratios.append(distance / found.error_deg)
    assert np.max(ratios) < 3.5
    assert 0.5 < np.mean(np.less(ratios, 1)) < 0.85


@pytest.mark.parametrize("distance_deg", [0, 12, 24])
def test_the_w_term_is_right_across_a_wide_field(rng, mwa, distance_deg):
    found, distance = Trial(mwa, 40).transient(rng, offset_at(distance_deg, 100))
    assert distance < 3 * found.error_deg < 2 / 60


def test_the_error_allows_for_the_turn_of_the_array_during_a_step(rng):
    setup = plan_observation(load_array("vla"), n_steps=1, step_s=60, bandwidth_hz=1e6)
    offset, late = offset_at(0.4, 10), replace(setup, mjd=setup.mjd + 25 / 86400)
    vis = replace(observe_sky(late, [Source(10, offset)]), uvw_m=blank_visibilities(setup).uvw_m)
    found = locate_step(vis)
    distance = distance_deg(found, *offset_to_radec_deg(offset, setup.phase_centre_rad[0]))
    assert 1 / 3600 < distance < 2 * found.error_deg


def test_a_hilly_array_is_imaged_far_from_the_zenith(rng):
    array = random_array(rng, 40, 600, dish_diameter_m=4)
    array = replace(array, antenna_xyz_m=array.antenna_xyz_m + rng.normal(0, 8, (40, 3)))
    setup = plan_observation(array, n_steps=1, centre_hz=150e6, bandwidth_hz=2e6, hour_angle_h=3)
    for angle_deg in range(0, 360, 60):
        found, distance = Trial(setup, 25).transient(rng, offset_at(20, angle_deg))
        assert distance < 3 * found.error_deg


def test_a_continental_array_is_imaged_near_its_phase_centre(rng):
    setup = draw_step(rng, random_array(rng, 16, 3e6), 1e9, 16e6, 16)
    found, distance = Trial(setup, 60).transient(rng, offset_at(1 / 3600, 30))
    assert distance < 3 * found.error_deg < 0.05 / 3600


def test_a_faint_mwa_flare_is_placed_by_a_whole_search(rng):
    plan = {"n_steps": 16, "step_s": 2, "n_channels": 32, "centre_hz": 154e6, "bandwidth_hz": 30e6}
    setup = plan_observation(load_array("mwa").select(101), **plan)
    flare = Transient(mjd=mjd_at(setup, 7.5), width_s=4, flux=0.12, offset=offset_at(12, 50))
    vis = add_noise(rng, blank_visibilities(setup), 0.5)  # four channels of noise 1 in each
    best = triflare.search(add_events(vis, [flare])).candidates[0]
    truth = offset_to_radec_deg(flare.offset, setup.phase_centre_rad[0])
    assert distance_deg(best, *truth) < 2 / 60


@pytest.mark.parametrize("n_antennas", [3, 4, 6, 10, 30])
def test_random_phases_give_no_position_however_few_the_antennas(rng, n_antennas):
    for _ in range(25):
        setup = draw_step(rng, random_array(rng, n_antennas, 400), 1e9, 1e6, 2)
        setup = replace(setup, polarisations=("XX",))
        trial = Trial(setup, 10 ** rng.uniform(1, 4), draw_gains(rng, setup), NO_FLOOR)
        found, distance = trial.transient(rng, draw_offset(rng, 0.5))
        assert np.isnan([distance, found.dec_deg, found.error_deg]).all()
        assert "beyond chance" in found.remark


@pytest.mark.parametrize("array", [load_array("atca"), grid_array(5, 14.6)], ids=["line", "grid"])
def test_ambiguous_arrays_give_no_position(rng, array):
    for _ in range(6):
        setup = draw_step(rng, array, 150e6, 2e6, 8)
        found, distance = Trial(setup, 500).transient(rng, draw_offset(rng, 15))
        assert np.isnan(distance) and not found.vetoed


def test_a_source_outside_the_field_is_not_placed_on_a_side_lobe(rng, vla):
    for _ in range(5):
        offset = offset_at(rng.uniform(0.6, 3), rng.uniform(0, 360))
        assert np.isnan(Trial(vla, 300, settings=NO_FLOOR).transient(rng, offset)[1])
    wider = LocaliseSettings(field_radius_deg=1)
    assert Trial(vla, 300, settings=wider).transient(rng, offset_at(0.8))[1] < 1 / 3600


@pytest.fixture
def bright(rng, vla):
    vis = add_noise(rng, observe_sky(vla, [Source(0.5, offset_at(0.1, 20))]))
    return flag_at_random(rng, vis, 0.2)


def test_the_image_is_centred_with_east_and_north_ascending(vla):
    sources = [Source(1, (0, 0)), Source(0.5, (6e-5, -9e-5))]
    vis = observe_sky(vla, sources)
    image = image_source(fringes_of_step(vis), vla.phase_centre_rad[0], locate_step(vis))
    sigmas, middle = image.sigmas.copy(), len(image.sigmas) // 2
    assert sigmas[middle, middle] == sigmas.max() == pytest.approx(np.sqrt(351 * 64), rel=0.1)
    sigmas[middle - 6 : middle + 7, middle - 6 : middle + 7] = 0
    north, east = np.subtract(np.unravel_index(sigmas.argmax(), sigmas.shape), middle)
    pixel_rad = np.radians(image.pixel_deg)
    np.testing.assert_allclose((east, north), np.divide(sources[1].offset, pixel_rad), atol=1.5)


def test_baselines_without_uvw_and_an_unknown_dish_are_coped_with(bright):
    bright.uvw_m[0, ::3] = np.nan
    setup = replace(bright.setup, dish_diameter_m=np.nan, antenna_xyz_m=np.full((27, 3), np.nan))
    found = locate_step(replace(bright, setup=setup))
    truth = offset_to_radec_deg(offset_at(0.1, 20), setup.phase_centre_rad[0])
    assert distance_deg(found, *truth) < 1 / 3600


@pytest.mark.parametrize("lacking", ["baseline coordinates", "phase centre"])
def test_what_the_file_lacks_is_named(bright, lacking):
    (bright.setup.phase_centre_rad if lacking == "phase centre" else bright.uvw_m)[:] = np.nan
    found = locate_step(bright)
    assert np.isnan(found.ra_deg) and lacking in found.remark


@pytest.mark.parametrize("seed", range(30))
def test_any_array_and_flags_give_a_right_position_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    array = random_array(rng, int(3 * 10 ** rng.random()), 10 ** rng.uniform(1.3, 4))
    setup = draw_step(rng, array, 10 ** rng.uniform(8, 9.5), 4e6, int(rng.choice([1, 2, 3, 16])))
    offset = draw_offset(rng, 0.2)
    vis = add_noise(rng, observe_sky(setup, [Source(10 ** rng.uniform(-1, 4), offset)]))
    vis = flag_at_random(rng, vis, rng.choice([0, 0.5, 0.95]))
    dead = rng.random(setup.n_antennas) < rng.choice([0, 0.6])
    lost = np.any(dead[np.array(antenna_pairs(setup.n_antennas))], axis=0)
    vis.data[..., lost] = vis.weight[..., lost] = 0
    found = locate_step(vis)
    distance = distance_deg(found, *offset_to_radec_deg(offset, setup.phase_centre_rad[0]))
    assert not found.vetoed
    assert found.remark or distance < 4 * found.error_deg
