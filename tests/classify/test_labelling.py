from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.classify.labelling import load_model
from triflare.core.candidates import SearchResult
from triflare.evaluate.matching import distance_deg
from triflare.inject.events import add_events
from triflare.inject.interference import EMITTER_KINDS, draw_interference
from triflare.simulate.schedule import mjd_at, nearest_step


def search(vis, method="matched", images=False, **settings):
    return triflare.search(
        vis,
        detect=triflare.DetectSettings(method=method),
        classify=triflare.ClassifySettings(max_false_alarms=1e-3, **settings),
        imaging=triflare.ImagingSettings(enabled=images),
    )


def interference(kind, flux, step=30, seed=5):
    rng = np.random.default_rng(seed)
    return lambda s: draw_interference(rng, kind, s, mjd=mjd_at(s, step), width_s=2, flux=flux)


@pytest.mark.parametrize("method", ["matched", "paper"])
@pytest.mark.parametrize("antennas", [4, 6, 27, 64])
@pytest.mark.parametrize("flux", [15, 1e5])
def test_a_bright_pulse_is_one_transient_with_its_time_and_width(
    observe, pulse, method, antennas, flux
):
    vis = observe(pulse(30, 5, flux), antennas=antennas, n_channels=4)
    (found,) = search(vis, method).candidates
    assert found.label == "transient" and np.isnan([found.dm, found.ra_deg]).all()
    assert found.mjd == pytest.approx(vis.setup.mjd[30], abs=0.3 / 86400) and found.width_s == 5
    assert (found.freq_lo_mhz, found.freq_hi_mhz) == pytest.approx((1399, 1401))
    assert found.p_noise + found.p_transient + found.p_rfi == pytest.approx(1)


@pytest.mark.parametrize("flux", [15, 1e5])
def test_a_bright_pulse_in_raw_data_is_one_transient_with_images_too(observe, pulse, flux):
    vis = observe(pulse(30, 5, flux), antennas=27, n_channels=4)
    (found,) = search(vis, images=True).candidates
    assert (found.label, found.width_s) == ("transient", 5)
    assert found.mjd == pytest.approx(vis.setup.mjd[30], abs=0.3 / 86400)
    assert not distance_deg(found, *np.degrees(vis.setup.phase_centre_rad[0])) > (
        3 * found.position_error_deg
    )


@pytest.mark.parametrize("kind", ["narrowband_horizon", "broadband_near"])
def test_images_make_no_transient_of_interference(observe, kind):
    result = search(observe(interference(kind, 5), n_steps=40, n_channels=8), images=True)
    assert {found.label for found in result.candidates} == {"rfi"}


@pytest.mark.parametrize("kind", EMITTER_KINDS)
def test_interference_that_closes_is_rfi(observe, kind):
    result = search(observe(interference(kind, 5), n_channels=16))
    assert {found.label for found in result.candidates} == {"rfi"}


@pytest.mark.parametrize("kind", ["gain_jump", "phase_jump", "dropout", "random_baselines"])
def test_a_fault_that_triggers_is_no_transient(observe, pulse, kind):
    vis = observe(pulse(80, 1, 3), sky=10, n_steps=100, step_s=0.1)
    labels = [
        found.label
        for flux in (5, 50)
        for seed in range(4)
        for found in search(
            add_events(vis, [interference(kind, flux, seed=seed)(vis.setup)])
        ).candidates
    ]
    assert labels.count("transient") == 8 and "rfi" in labels  # the pulse, each time


def test_a_step_in_all_gains_triggers_and_is_no_transient(observe):
    vis = observe(sky=10, step_s=0.1)
    gain = np.where(np.arange(60) < 30, 0.7, 1).astype(np.float32)[:, None]
    result = search(replace(vis, data=vis.data * gain))
    assert {found.label for found in result.candidates} == {"rfi"}


@pytest.mark.parametrize(("rise", "label"), [(0.3, "variable"), (3, "transient")])
def test_a_steady_source_must_double_to_be_a_transient(observe, pulse, rise, label):
    vis = observe(pulse(30, 1000, 10), pulse(30, 2, 10 * rise), antennas=7, sky=0)
    (found,) = search(vis).candidates
    assert found.label == label and ("a steady source brightens" in found.remark) == (rise < 1)


def test_a_transient_and_a_narrow_band_burst_at_once_get_a_row_each(observe, pulse):
    vis = observe(pulse(30, 2, 1), interference("narrowband_near", 50), n_channels=16)
    burst, transient = search(vis).candidates
    assert (burst.label, transient.label) == ("rfi", "transient")
    assert burst.freq_hi_mhz - burst.freq_lo_mhz < 0.3


def test_a_transient_in_half_of_the_band_is_given_that_half(observe, pulse):
    (found,) = search(observe(pulse(30, 2, 3, freq_lo_hz=1.4e9), n_channels=16)).candidates
    assert found.label == "transient"
    assert (found.freq_lo_mhz, found.freq_hi_mhz) == pytest.approx((1400, 1401))


def test_transients_get_the_pictures_and_the_table_keeps_all(observe, pulse, tmp_path):
    bursts = [interference("narrowband_near", 100, step) for step in (10, 30, 50)]
    vis = observe(*bursts, pulse(70, 1, 1), n_channels=16, n_steps=90)
    triflare.save(tmp_path / "result.h5", search(vis, max_pictures=2))
    candidates = triflare.load(tmp_path / "result.h5", SearchResult).candidates
    assert [each.evidence is not None for each in candidates] == [True, False, False, True]
    evidence = candidates[-1].evidence
    assert nearest_step(vis.setup, candidates[-1].mjd) == 70
    assert evidence.time_s[evidence.light_curve.argmax()] == pytest.approx(0, abs=0.5)
    assert evidence.antenna_amplitudes == pytest.approx(1, abs=0.25)


def test_a_model_for_the_other_method_is_refused(tmp_path):
    triflare.save(tmp_path / "mine.h5", load_model("", "paper"))
    with pytest.raises(triflare.InputError, match="mine.h5: a model for the method paper"):
        load_model(str(tmp_path / "mine.h5"), "matched")


def test_a_model_of_an_earlier_release_says_how_to_retrain(tmp_path):
    triflare.save(tmp_path / "old.h5", replace(load_model("", "matched"), features="matched"))
    with pytest.raises(triflare.InputError, match="triflare retrain"):
        load_model(str(tmp_path / "old.h5"), "matched")
