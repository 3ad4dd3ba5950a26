from dataclasses import asdict, replace

import numpy as np
import pytest

from triflare import IngestSettings, load, read_observation, save
from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.arrays import load_array
from triflare.simulate.modes import MODES
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import Source, draw_sources, observe_sky
from triflare.sky.phasing import Phasing, phase_field

RADIUS = 0.005
SKY = Source(1.0, (0.002, -0.001)), Source(0.5, (-0.003, 0.002)), Source(0.3, (0.0, 0.004))


def calibrated(sources=SKY, antennas=27, **plan):
    plan = {"n_steps": 32, "step_s": 10, "n_channels": 8, "bandwidth_hz": 32e6} | plan
    setup = plan_observation(load_array("askap").select(antennas), **plan)
    return add_noise(np.random.default_rng(0), observe_sky(setup, sources))


def spoil(vis, seed=1, **sizes):
    gains = draw_gains(np.random.default_rng(seed), vis.setup, **sizes)
    return apply_gains(vis, gains), gains.bandpass


def phase(vis, radius=RADIUS):
    return phase_field(vis, vis.setup.scans, radius)


def coherence(vis, found, true_gains, true_offset):
    """What the true source keeps once phased, at the place that the phasing gives for it."""
    antennas_m = antenna_uvw_m(vis.uvw_m[[int(np.mean(found.steps))]])[0]
    path_m = antennas_m @ (from_phase_centre(found.offset) - from_phase_centre(true_offset))
    shift = np.exp(2j * np.pi * np.outer(vis.setup.freq_hz / SPEED_OF_LIGHT_M_S, path_m))
    left = np.exp(1j * np.angle(found.gains / true_gains)) * shift[:, None]
    return np.mean(np.abs(np.mean(left, axis=2, where=found.gains != 0)) ** 2)


def assert_solved(vis, found, true_gains, offsets=(SKY[0].offset,), least=0.85):
    assert found.state == "solved"
    kept, offset = max((coherence(vis, found, true_gains, at), tuple(at)) for at in offsets)
    assert kept > least
    assert np.linalg.norm(found.offset - offset) < 3 * found.position_error_rad


@pytest.mark.parametrize("name", MODES)
@pytest.mark.parametrize("extras", [(), ("bandpass", "flags", "extended", "side_lobes")])
def test_a_real_sky_is_good_when_calibrated_and_solved_when_raw(name, extras):
    mode = replace(
        MODES[name], n_channels=8, n_steps=28, n_sources=40, n_antennas=27 + 33 * (name == "mwa")
    )
    radius = np.sin(np.radians(mode.half_power_radius_deg))
    good = phase(plan_real_sky(np.random.default_rng(3), mode, extras=extras).observe(), radius)
    assert (good.state, good.position_error_rad) == ("good", 0)
    assert np.all(good.gains == 1)
    truth = plan_real_sky(np.random.default_rng(3), mode, raw=True, extras=extras)
    vis = truth.observe()
    assert_solved(vis, phase(vis, radius), truth.bandpass, truth.sky.components.offset)


@pytest.mark.parametrize("plan", [{}, {"n_channels": 1, "polarisations": ("I",)}, {"antennas": 8}])
def test_phases_delays_and_amplitudes_are_recovered(plan):
    vis, gains = spoil(calibrated(**plan), delay_s=100e-9, amplitude=0.3)
    found = phase(vis)
    assert_solved(vis, found, gains)
    assert np.std(np.log(np.abs(found.gains / gains))) < 0.2


def test_on_the_equator_delays_place_the_source_as_far_as_they_are_small():
    errors_rad = []
    for delay_s in 2e-9, 1e-6:
        vis = calibrated(antennas=36, dec_deg=0.1, n_channels=16, bandwidth_hz=64e6)
        vis, gains = spoil(vis, delay_s=delay_s)
        found = phase(vis)
        assert_solved(vis, found, gains)
        errors_rad.append(found.position_error_rad)
    assert errors_rad[0] < errors_rad[1] / 5


def test_with_one_channel_the_sources_in_the_beam_centre_the_frame():
    source = Source(1, (0.001, 0.005))
    vis, gains = spoil(calibrated([source], dec_deg=0.1, n_channels=1))
    found = phase(vis)
    others = np.random.default_rng(0).normal(0, 0.9 * RADIUS, (100, 2))
    centred = found.centred_on(others + found.offset - source.offset, RADIUS)
    assert_solved(vis, centred, gains, [source.offset])
    assert centred.position_error_rad < 0.3 * RADIUS < found.position_error_rad


def test_windows_with_phases_of_their_own_are_solved_band_by_band():
    vis = calibrated()
    gains = draw_gains(np.random.default_rng(1), vis.setup)
    gains.bandpass[3:] = draw_gains(np.random.default_rng(2), vis.setup).bandpass[3:]
    assert_solved(vis, phase(apply_gains(vis, gains)), gains.bandpass)


def test_of_two_sources_alike_one_is_taken_in_every_band_and_polarisation():
    twins = Source(1, SKY[0].offset, 3), Source(1, SKY[1].offset, -3)
    vis, gains = spoil(calibrated(twins), delay_s=5e-9)
    assert_solved(vis, phase(vis), gains, [twin.offset for twin in twins])


def test_a_bright_pulse_is_not_taken_for_the_sky():
    vis = calibrated()
    vis.data[:, :, 10:14] += observe_sky(vis.setup, [Source(1e3, (0.001, 0.003))]).data[:, :, 10:14]
    np.testing.assert_allclose(phase(vis).offset, SKY[0].offset, atol=1e-5)
    vis, gains = spoil(vis)
    assert_solved(vis, phase(vis), gains)


def test_an_antenna_with_only_noise_gets_no_gain():
    vis = calibrated()
    dead = np.any(np.equal(antenna_pairs(27), 5), axis=0)
    vis.data[..., dead] = calibrated(()).data[..., dead]
    found = phase(spoil(vis)[0])
    assert np.flatnonzero(~found.gains.all(axis=(0, 1))).tolist() == [5]


def test_rough_phases_are_improved_and_keep_their_positions():
    vis, gains = spoil(calibrated(), phase_rad=0.6)
    found = phase(vis)
    assert_solved(vis, found, gains)
    assert found.position_error_rad < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_a_calibrated_crowd_with_no_leader_is_left_as_it_is(seed):
    crowd = [replace(s, flux=1) for s in draw_sources(np.random.default_rng(seed), 40, 0.3, 1)]
    assert phase(calibrated(crowd, step_s=1, bandwidth_hz=2e6)).state in ("good", "untested")


def test_few_calibrated_antennas_are_left_as_they_are():
    assert phase(calibrated(antennas=5)).state == "untested"


def test_noise_residuals_and_data_without_uvw_are_untested():
    vis, model = calibrated([Source(30)]), observe_sky(calibrated().setup, [Source(30)])
    residuals = replace(vis, data=spoil(vis, phase_rad=0.1)[0].data - model.data)
    no_uvw = replace(vis, uvw_m=vis.uvw_m * np.nan)
    flagged = replace(vis, data=0 * vis.data, weight=0 * vis.weight)
    for untestable in calibrated(()), residuals, no_uvw, flagged, calibrated(n_steps=3):
        found = phase(untestable)
        assert found.state == "untested"
        assert np.all(found.gains == 1)


def test_untested_phases_lose_their_frame_once_a_model_replaces_them():
    vis = calibrated(())
    untested = phase(vis)
    slight, wholly = (spoil(vis, phase_rad=size)[1] for size in (0.2, 10))
    assert untested.checked_against(slight, RADIUS).position_error_rad == 0
    assert untested.checked_against(wholly, RADIUS).position_error_rad == RADIUS


def test_phases_that_change_at_every_step_fail():
    vis, _ = spoil(calibrated([Source(5)]), drift_rad=3, drift_period_s=7)
    assert phase(vis).state == "failed"


def test_more_scans_place_the_source_better_and_a_bounded_number_of_steps_is_read():
    vis, gains = spoil(
        calibrated(n_steps=1500, step_s=1, n_channels=2, n_scans=5, gap_s=1500, antennas=16)
    )
    n_read = []

    class Counting:
        setup, read_uvw = vis.setup, vis.read_uvw

        def read(self, channel, polarisation, start, stop):
            n_read.append((stop - start) * (channel == polarisation == 0))
            return vis.read(channel, polarisation, start, stop)

    whole = phase(Counting())
    assert_solved(vis, whole, gains)
    assert sum(n_read) < 600
    one = phase_field(vis, vis.setup.scans[2:3], RADIUS)
    assert whole.position_error_rad < one.position_error_rad / 5


@pytest.mark.parametrize(
    ("sky", "transfers", "words"),
    [(SKY, True, "focus the field"), ((), True, "no source"), (SKY, False, "source in the field")],
)
def test_a_calibrator_is_used_only_if_the_field_does_not_refute_it(sky, transfers, words):
    vis, gains = spoil(calibrated(sky, n_scans=2), delay_s=20e-9)
    calibrator, _ = spoil(calibrated([Source(3)], n_scans=2), 2 - transfers, delay_s=20e-9)
    vis.data[:, :, :16] = calibrator.data[:, :, :16]
    found = phase_field(vis, [range(16, 32)], RADIUS, [range(16)])
    assert words in found.remark
    assert (found.position_error_rad < 1e-4) == transfers
    assert_solved(vis, found if sky else replace(found, offset=np.array(SKY[0].offset)), gains)


def test_a_bright_source_beyond_the_beam_neither_hides_good_phases_nor_stops_a_solution():
    vis = calibrated([Source(3, (0.02, 0.01))])
    assert phase(vis).state == "good"
    vis, gains = spoil(vis)
    assert_solved(vis, phase(vis), gains, [(0.02, 0.01)])


def test_a_phasing_is_stored_whole(tmp_path):
    found = phase(spoil(calibrated())[0])
    save(tmp_path / "phasing.h5", found)
    np.testing.assert_equal(asdict(load(tmp_path / "phasing.h5", Phasing)), asdict(found))


@pytest.mark.parametrize(
    ("name", "radius"), [("askap_vela_2020.ms", 0.017), ("vla_3DDAT.uvfits", 0.09)]
)
def test_real_files_are_good_and_are_solved_once_scrambled(real_data, name, radius):
    vis = read_observation([real_data(name)], IngestSettings())
    good = phase(vis, radius)
    assert good.state == "good"
    for seed in range(4):
        raw, gains = spoil(vis, seed, delay_s=5e-9)
        assert_solved(raw, phase(raw, radius), gains, [good.offset])


def test_a_raw_file_is_solved(real_data):
    found = phase(read_observation([real_data("evla_day2_1scan.ms")], IngestSettings()), 1.8e-4)
    assert found.state == "solved"
    assert found.coherence > 0.9
