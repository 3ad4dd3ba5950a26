"""Properties of the whole chain of stages."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import triflare
from triflare.core.geometry import offset_to_radec_deg
from triflare.detect.triggers import Detections
from triflare.evaluate.matching import distance_deg, matches
from triflare.inject.emitters import Emitter
from triflare.inject.gains import apply_gains, draw_gains
from triflare.measure import locator, veto
from triflare.measure.measurements import Measurements
from triflare.simulate.arrays import random_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import blank_visibilities
from triflare.simulate.sky import draw_sources
from triflare.simulate.writers.files import write_observation

BESIDE_THE_SEARCH = {"simulate", "inject", "train", "evaluate", "paper"}
CLOSURE_ONLY = triflare.ImagingSettings(enabled=False)
SURE = triflare.ClassifySettings(max_false_alarms=0.01)


def quiet_sky(n_steps, sky=0.3, seed=0, **plan):
    """Calibrated, on 14 antennas of the VLA, with a noise of 1."""
    rng, array = np.random.default_rng(seed), triflare.load_array("vla").select(np.arange(0, 27, 2))
    plan = {"n_channels": 8, "bandwidth_hz": 8e6} | plan
    setup = triflare.plan_observation(array, n_steps=n_steps, **plan)
    return triflare.add_noise(rng, triflare.observe_sky(setup, draw_sources(rng, 5, 0.25, sky)))


def pulses(setup, steps, angle_deg, flux=1.5):
    fields = {"flux": flux, "offset": offset_at(0.05, angle_deg), "shape": "top_hat"}
    return [triflare.Transient(mjd=setup.mjd[s], width_s=setup.step_s[s], **fields) for s in steps]


def assert_found_and_placed(result, truth):
    found = sorted((c for c in result.candidates if c.label == "transient"), key=lambda c: c.mjd)
    for row, pulse in zip(found, sorted(truth, key=lambda pulse: pulse.mjd), strict=True):
        position_deg = offset_to_radec_deg(pulse.offset, result.setup.phase_centre_rad[0])
        assert matches(result.setup, row, pulse)
        assert distance_deg(row, *position_deg) < 3 * row.position_error_deg < 0.003


def table_of(result):
    return repr([replace(each, evidence=None, image=None) for each in result.candidates])


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or function(*given))
    return calls


@pytest.fixture(scope="module")
def busy():
    """Thirty bursts of a transmitter 10 km away, and fainter pulses from two places on the sky."""
    vis = quiet_sky(1500)
    setup = vis.setup
    bursts = [
        Emitter(
            kind="broadband_even",
            mjd=setup.mjd[step],
            width_s=setup.step_s[0],
            flux=5,
            position_m=np.array([6e3, -8e3, 20]),
            velocity_m_s=np.zeros(3),
            response=np.ones(setup.n_antennas),
        )
        for step in range(15, 1500, 50)
    ]
    truth = pulses(setup, range(40, 1500, 100), 30) + pulses(setup, range(90, 1500, 100), 200)
    return triflare.add_events(vis, bursts + truth), truth


def test_every_burst_is_vetoed_and_every_pulse_placed_from_a_few_images(busy, monkeypatch):
    images = count_calls(monkeypatch, locator, "find_source")
    searches = count_calls(monkeypatch, veto, "search_wavefronts")
    result = triflare.search(busy[0], classify=SURE, imaging=CLOSURE_ONLY)
    assert_found_and_placed(result, busy[1])
    bursts = [each for each in result.candidates if each.label == "rfi"]
    assert len(bursts) == 30 and all("azimuth 14" in each.remark for each in bursts)
    assert all(each.p_rfi > 0.9 for each in bursts)
    assert len(images) <= 8 and len(searches) <= 4


def test_neither_pictures_nor_threads_change_the_table(busy):
    search = partial(triflare.search, busy[0], imaging=CLOSURE_ONLY)
    plain = search(classify=replace(SURE, max_pictures=0))
    pictured = search(classify=replace(SURE, max_pictures=5), threads=3)
    assert table_of(plain) == table_of(pictured)
    assert [each.label for each in pictured.candidates if each.image] == ["transient"] * 5


def test_an_uncalibrated_pulsar_is_not_imaged_again_and_again(monkeypatch):
    images, vis = count_calls(monkeypatch, locator, "find_source"), quiet_sky(800, step_s=0.1)
    vis = triflare.add_events(vis, pulses(vis.setup, range(10, 800, 20), 0))
    vis = apply_gains(vis, draw_gains(np.random.default_rng(0), vis.setup))
    result = triflare.search(vis, imaging=CLOSURE_ONLY)
    assert [each.label for each in result.candidates].count("transient") == 40
    assert all("beyond chance" in each.remark for each in result.candidates) and len(images) <= 10


@pytest.mark.parametrize("apart_arcsec", [2, 5, 10, 20, 40, 300])
def test_a_neighbour_of_a_known_source_gets_its_own_position(apart_arcsec):
    vis = quiet_sky(300)
    first, second = pulses(vis.setup, [30, 270], 90, flux=3)
    truth = [first, replace(second, offset=offset_at(0.05 + apart_arcsec / 3600, 90))]
    result = triflare.search(triflare.add_events(vis, truth), classify=SURE, imaging=CLOSURE_ONLY)
    assert_found_and_placed(result, truth)


@pytest.mark.parametrize("n_pulses", [0, 3])
def test_stages_give_the_same_through_their_stored_products(tmp_path, n_pulses):
    vis = quiet_sky(90)
    vis = triflare.add_events(vis, pulses(vis.setup, [15, 45, 75][:n_pulses], 0))
    pipeline, path = triflare.Pipeline(vis), tmp_path / "product.h5"
    triflare.save(path, pipeline.detect(triflare.DetectSettings(), SURE.max_false_alarms))
    detections = triflare.load(path, Detections)
    triflare.save(path, pipeline.measure(detections, triflare.LocaliseSettings()))
    result = pipeline.classify(triflare.load(path, Measurements), SURE)
    assert len(result.candidates) == n_pulses
    assert table_of(result) == table_of(pipeline.run(classify=SURE, imaging=CLOSURE_ONLY))


@pytest.mark.parametrize("seed", range(4))
def test_scans_of_two_steps_give_their_pulses_and_not_the_drift_of_the_sky(seed):
    vis = quiet_sky(52, sky=5, seed=seed, step_s=10)
    vis = replace(vis, setup=replace(vis.setup, scan=np.minimum(np.arange(52) // 2, 20)))
    truth = pulses(vis.setup, [5, 18, 31], 120, flux=3)
    assert_found_and_placed(triflare.search(triflare.add_events(vis, truth), classify=SURE), truth)


def test_ten_times_the_pulses_take_at_most_twice_the_memory():
    vis, peaks = quiet_sky(4000, step_s=0.1, n_channels=4), []
    settings = replace(SURE, max_pictures=0)
    for every in (2000, 200, 20):  # the first only loads the code
        steps = range(10, 4000, every)
        pipeline = triflare.Pipeline(triflare.add_events(vis, pulses(vis.setup, steps, 0, flux=3)))
        tracemalloc.start()
        assert len(pipeline.run(classify=settings, imaging=CLOSURE_ONLY).candidates) == len(steps)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


def test_an_array_of_more_than_1024_antennas_is_searched():
    rng = np.random.default_rng(0)
    plan = {"n_steps": 8, "n_channels": 1, "bandwidth_hz": 1e5, "polarisations": ("XX",)}
    setup = triflare.plan_observation(random_array(rng, 1030, 3000), **plan)
    truth = pulses(setup, [4], 0, flux=0.2)
    vis = triflare.add_events(triflare.add_noise(rng, blank_visibilities(setup)), truth)
    result = triflare.search(vis, classify=SURE, imaging=CLOSURE_ONLY)
    (found,) = result.candidates
    position_deg = offset_to_radec_deg(truth[0].offset, setup.phase_centre_rad[0])
    assert distance_deg(found, *position_deg) < 3 * found.position_error_deg
    assert found.evidence.closure_products.real.min() > 3


def modules_loaded_by(settings, folder):
    vis = quiet_sky(30)
    write_observation(folder / "one.uvh5", triflare.add_events(vis, pulses(vis.setup, [15], 0)))
    search = f"assert triflare.search('one.uvh5', {settings}).candidates"
    code = f"import sys, triflare; {search}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True).split()


def test_a_search_imports_nothing_that_stands_beside_it(tmp_path):
    loaded = modules_loaded_by("", tmp_path)
    packages = {name.split(".")[1] for name in loaded if name.startswith("triflare.")}
    assert "classify" in packages and not packages & BESIDE_THE_SEARCH


def test_a_closure_search_loads_nothing_of_the_image_search(tmp_path):
    loaded = modules_loaded_by("imaging=triflare.ImagingSettings(enabled=False)", tmp_path)
    images = {name for name in loaded if name.startswith(("triflare.sky", "triflare.imaging."))}
    assert images == {"triflare.imaging.settings"}
