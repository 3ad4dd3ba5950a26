import csv
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from triflare.classify.labelling import load_model
from triflare.classify.settings import ClassifySettings
from triflare.core.products import save
from triflare.detect.settings import DetectSettings
from triflare.evaluate.recovery.completeness import choose_fields, measure_completeness
from triflare.evaluate.recovery.outputs import draw_completeness, write_half_points, write_table
from triflare.evaluate.recovery.settings import RecoverySettings
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.stretches import plan_stretches
from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.pipeline import Pipeline
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky

CLOSURE_ONLY = ImagingSettings(enabled=False)
SETTINGS = RecoverySettings(
    methods=("matched", "paper"), fluxes=(1, 30, 1000), widths=(1, 4), offsets=(0, 1), repeats=4
)


def quiet(sigma=1.0, **plan):
    array = load_array("vla").select(np.arange(0, 27, 2))
    setup = plan_observation(array, **{"n_steps": 200, "n_channels": 4} | plan)
    return add_noise(np.random.default_rng(2), blank_visibilities(setup), sigma)


def measure(vis, imaging=CLOSURE_ONLY, **changes):
    settings = replace(SETTINGS, **changes)
    return measure_completeness(
        vis, settings, DetectSettings(), ClassifySettings(), imaging=imaging
    )


@pytest.fixture(scope="module")
def result():
    vis = quiet(sigma=1e-6)
    before = vis.data.copy()
    measured = measure(vis)
    np.testing.assert_array_equal(vis.data, before)
    return measured


def test_flux_is_measured_against_the_noise_of_an_image(result):
    assert result.image_noise == pytest.approx(1e-6 / np.sqrt(91 * 8), rel=0.03)


def test_bright_pulses_are_found_and_faint_ones_are_not(result):
    share = result.found.mean(axis=(2, 3)) / result.injected
    assert (share[:, 0] < 0.1).all() and (share[:, 2] > 0.85).all()


def test_pulses_that_the_model_rejects_are_listed_but_not_found(tmp_path):
    model = load_model("", "matched")
    biases = (*model.biases[:-1], np.array([0, 0, 1e4], np.float32))
    save(tmp_path / "all_rfi.h5", replace(model, biases=biases))
    settings = replace(SETTINGS, methods=("matched",), fluxes=(100,), widths=(1,))
    classify = ClassifySettings(model=str(tmp_path / "all_rfi.h5"))
    result = measure_completeness(
        quiet(), settings, DetectSettings(), classify, imaging=CLOSURE_ONLY
    )
    assert (result.listed.sum(), result.found.sum()) == (8, 0)


def test_matched_filters_find_wide_pulses_that_one_difference_misses(result):
    matched, paper = result.found[:, 1, 1].sum(axis=-1)
    assert matched >= 7 and paper <= 1


def test_wide_sub_bands_lose_pulses_far_from_the_phase_centre():
    changes = {"methods": ("matched",), "fluxes": (30,), "widths": (2,), "repeats": 8}
    centre, edge = measure(quiet(bandwidth_hz=400e6), **changes).listed.ravel()
    assert centre >= 7 and edge <= 1


def test_raw_amplitudes_do_not_change_what_is_found():
    vis, changes = quiet(), {"methods": ("matched",), "fluxes": (2, 40), "widths": (2,)}
    raw = apply_gains(vis, draw_gains(np.random.default_rng(0), vis.setup, amplitude=1.5))
    faint, bright = measure(raw, **changes).listed[0].sum(axis=(1, 2))
    assert faint == 0 and bright >= 7


@pytest.mark.parametrize(
    ("sky", "raw", "calibrated", "imaged"),
    [(1, True, False, True), (0, False, True, True), (0, True, False, False)],
)
def test_pulses_too_faint_for_closure_are_found_where_the_phases_are_known(
    sky, raw, calibrated, imaged
):
    rng, vis = np.random.default_rng(0), quiet(n_steps=120, bandwidth_hz=2e6)
    vis.data[:] += sky * observe_sky(vis.setup, draw_sources(rng, 3, 0.1, 1)).data
    vis = apply_gains(vis, draw_gains(rng, vis.setup)) if raw else vis
    pulses = {"fluxes": (10,), "widths": (1,), "offsets": (0.5,), "repeats": 12}
    result = measure(vis, ImagingSettings(), methods=("matched",), calibrated=calibrated, **pulses)
    assert result.found.sum() >= 5 if imaged else result.found.sum() <= 3


def test_the_observations_own_transients_are_not_counted():
    vis = quiet(n_steps=60)
    own = [Transient(mjd=mjd, width_s=1, flux=2) for mjd in vis.setup.mjd[5::10]]
    assert not measure(add_events(vis, own), fluxes=(0.1,), widths=(4,)).listed.any()


def test_stretches_cover_the_observation_within_the_memory_given():
    setup = plan_observation(load_array("mwa"), n_steps=1001, n_channels=32)
    stretches = plan_stretches(setup, 0.5)
    assert [step for steps in stretches for step in steps] == list(range(1001))
    assert 0.4e9 < max(map(len, stretches)) * 12 * 32 * 2 * 8128 < 0.51e9


def test_the_table_and_the_plot(result, tmp_path):
    write_table(tmp_path / "table.csv", {"=night.ms": [result]})
    with (tmp_path / "table.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == result.found.size and rows[0]["observation"] == "'=night.ms"
    assert sum(int(row["found"]) for row in rows) == result.found.sum()
    assert [row["flux_sigma"] for row in rows[:3]] == ["1", "30", "1000"]
    draw_completeness(
        tmp_path / "plot.png", "$night^{.ms$", [result, replace(result, field="$x^{")]
    )
    assert imread(tmp_path / "plot.png").std() > 0.1
    write_half_points(tmp_path / "half.csv", {"night.ms": [result]})
    narrow, wide, *_ = csv.DictReader((tmp_path / "half.csv").read_text().splitlines())
    assert 1 < float(wide["flux_sigma"]) <= float(narrow["flux_sigma"]) < 1000
    assert result.half_flux_sigma(np.array([0, 1, 1])) == pytest.approx(np.sqrt(30))
    assert np.isnan(result.half_flux_sigma(np.array([0, 0, 0.4])))


def test_a_target_is_measured_apart_from_its_noisier_calibrator():
    vis = quiet(n_steps=200, n_scans=5)
    on_calibrator = vis.setup.scan % 2 == 1
    vis.setup.phase_centre_rad[on_calibrator] += 0.1
    vis.data[:, :, on_calibrator] *= 10
    settings = replace(SETTINGS, methods=("matched",), fluxes=(100,), widths=(1,), offsets=(0,))
    search = DetectSettings(), ClassifySettings()
    target, calibrator = (
        measure_completeness(vis, settings, *search, imaging=CLOSURE_ONLY, field=field)
        for field in choose_fields(vis.setup, 3)
    )
    assert calibrator.image_noise == pytest.approx(10 * target.image_noise, rel=0.05)
    assert target.found.sum() == calibrator.found.sum() == 4


@pytest.mark.parametrize("searched_by", ["closure", "image"])
def test_about_half_of_the_pulses_at_a_stated_limit_are_found(searched_by):
    rng, vis = np.random.default_rng(0), quiet(n_steps=120, bandwidth_hz=2e6)
    vis.data[:] += observe_sky(vis.setup, draw_sources(rng, 3, 0.1, 1)).data
    imaging = ImagingSettings(enabled=searched_by == "image")
    _, limit, *_ = Pipeline(vis).run(imaging=imaging).limits
    assert (limit.searched_by, limit.width_s) == (searched_by, 2 * vis.setup.step_s[0])
    assert limit.exposure_s == vis.setup.step_s.sum() and 0.15 < limit.area_deg2 < 0.5
    fluxes = tuple(np.array([0.6, 1.6]) * limit.flux_limit * np.sqrt(91 * 8))
    pulses = {"widths": (2,), "offsets": (0.7,), "shape": "top_hat", "repeats": 12}
    result = measure(vis, imaging, methods=("matched",), fluxes=fluxes, **pulses)
    below, above = result.listed.ravel()
    assert below <= 3 and above >= 10
