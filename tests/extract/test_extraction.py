"""Light curves and dynamic spectra, on a sky that has to be taken out."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

import triflare
from triflare.extract.extraction import Extraction
from triflare.extract.spectrum import open_spectrum
from triflare.ingest.averaging import average_visibilities

COARSE = triflare.IngestSettings(subbands=8)
AS_GIVEN = triflare.ImagingSettings(enabled=False)


def quiet_rms(fluxes, unit):
    """(Stokes,) of the steps without the pulse."""
    quiet = np.moveaxis(np.delete(fluxes.flux / unit, 6, axis=0), 1, 0)
    return np.sqrt(np.mean(quiet.reshape(4, -1) ** 2, axis=1))


@pytest.fixture(scope="module")
def extracted(scene):
    return triflare.extract_position(scene().path, *scene().at, ingest=COARSE)


def test_the_sky_is_taken_out_of_every_channel_and_errors_are_true(scene, extracted):
    truth, cube, curve = scene(), extracted.read(), extracted.light_curve()
    assert cube.flux.shape == (24, 4, 32)
    assert curve.flux[6] == pytest.approx(truth.iquv, abs=0.02 * truth.iquv[0])
    assert quiet_rms(cube, truth.noise * 32**0.5) == pytest.approx(1, abs=0.12)
    assert quiet_rms(cube, cube.error) == pytest.approx(1, abs=0.1)
    assert quiet_rms(curve, curve.error) == pytest.approx(1, abs=0.4)
    as_given = triflare.extract_position(truth.path, *truth.at, imaging=AS_GIVEN)
    assert quiet_rms(as_given.read(), truth.noise * 32**0.5)[0] > 2
    assert "No sky was subtracted" in as_given.notes and "parallactic" in extracted.notes


@pytest.mark.parametrize(("feeds", "known"), [("XY", "I"), ("RL", "IV")])
def test_raw_data_give_what_solved_gains_can(scene, feeds, known):
    truth = scene(feeds=feeds, raw=True)
    row = triflare.search(truth.path, ingest=COARSE).candidates[0]
    spectrum = triflare.extract_position(truth.path, row.ra_deg, row.dec_deg, ingest=COARSE)
    cube, (i, _, _, v) = spectrum.read(), spectrum.light_curve().flux[6]
    assert np.isfinite(cube.flux).any(axis=(0, 2)).tolist() == [name in known for name in "IQUV"]
    assert i == pytest.approx(row.flux, rel=0.03)
    assert i == pytest.approx(truth.scale * truth.iquv[0], rel=0.1)
    assert quiet_rms(cube, i / 300 * 32**0.5)[0] < 1.3
    expected = pytest.approx(0.6 if "V" in known else np.nan, abs=0.03, nan_ok=True)
    assert v / i == expected and row.v_fraction == expected


def test_a_search_gives_v_fractions_from_files_and_from_memory(scene):
    truth = scene(snr=50)
    for observation in (truth.path, truth.vis):
        (row,) = triflare.search(observation, ingest=COARSE).candidates
        assert row.v_fraction == pytest.approx(0.6, abs=0.05)


def test_dedispersion_lines_up_a_pulse(scene):
    truth = scene(dm=60_000.0, n_sources=0)  # a sweep of 4.6 steps
    spectrum = triflare.extract_position(truth.path, *truth.at, imaging=AS_GIVEN)
    swept, straight = (spectrum.light_curve(dm).flux[:, 0] / truth.iquv[0] for dm in (0, 60_000))
    assert swept.max() < 0.3 and straight[6] > 0.7
    assert straight[5:8].sum() == pytest.approx(1, abs=0.03)
    assert np.isnan(spectrum.read(range(23, 24), 60_000).flux[0, 0, [0, -1]]).tolist() == [1, 0]
    row = triflare.search(truth.path, detect=triflare.DetectSettings(dm_max=80_000)).candidates[0]
    assert row.v_fraction == pytest.approx(0.6, abs=0.03)


def test_a_split_run_equals_a_whole_one_and_a_far_field_is_empty(scene, tmp_path):
    truth = scene(n_sources=0)
    scan, centre_rad = np.arange(24) // 8, truth.vis.setup.phase_centre_rad.copy()
    centre_rad[8:16, 1] += 0.3
    vis = replace(truth.vis, setup=replace(truth.vis.setup, scan=scan, phase_centre_rad=centre_rad))
    extraction = Extraction(vis, average_visibilities(vis, COARSE).setup, None, None, truth.at)
    paths = [tmp_path / f"{part}.h5" for part in range(3)]
    for part, path in enumerate(paths):
        extraction.write(path, part, len(paths))
    with open_spectrum(paths) as stored:
        np.testing.assert_array_equal(stored.read(), extraction.in_memory().read())
        assert np.isnan(stored.light_curve().flux[:, 0]).tolist() == (scan == 1).tolist()
        assert "left empty" in stored.notes
    with pytest.raises(triflare.InputError, match="check the position"):
        triflare.extract_position(truth.path, truth.at[0] + 180, -truth.at[1], imaging=AS_GIVEN)


def test_the_files_hold_the_fluxes_and_spare_the_users_own(extracted, tmp_path):
    later = replace(extracted, setup=replace(extracted.setup, mjd=extracted.setup.mjd + 1 / 360))
    triflare.write_extraction(tmp_path, {"=später": later, "first": extracted}, period_s=240)
    with (tmp_path / "light_curve.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["observation"] for row in rows] == 24 * ["first"] + 24 * ["'=später"]
    curve = extracted.light_curve()
    assert [float(row["v"]) for row in rows[:24]] == pytest.approx(curve.flux[:, 3], rel=1e-5)
    profile = np.genfromtxt(tmp_path / "folded/profile.csv", delimiter=",", names=True)
    assert profile[6].item()[:2] == pytest.approx((0.25, curve.flux[6, 0]), rel=1e-5)
    assert profile["i_error"] == pytest.approx(curve.error[:, 0] / 2**0.5, rel=1e-5)
    with fits.open(tmp_path / "dynamic_spectrum.fits") as file:
        file.verify("exception")
        cubes = file[0].data, file["ERROR", 2].data
        np.testing.assert_array_equal(np.swapaxes(cubes, 1, 2), extracted.read())
        assert (file[0].header["CDELT1"], file["STEPS", 2].data["MJD"][0]) == (
            2e6,
            later.setup.mjd[0],
        )
    (tmp_path / "light_curve.csv").write_text("mine")
    with pytest.raises(triflare.InputError, match="in the way"):
        triflare.write_extraction(tmp_path, {"first": extracted})
    assert (tmp_path / "light_curve.csv").read_text() == "mine"


def test_vela_follows_the_plain_mean_of_its_visibilities(real_data):
    vis = triflare.read_observation(path := real_data("askap_vela_2020.ms"))
    plain = np.mean(vis.data.real, axis=(0, 1, 3), where=vis.weight > 0)
    curve = triflare.extract_position(path, "08:35:20.61", "-45:10:34.9").light_curve()
    assert curve.flux[:, 0] == pytest.approx(plain, rel=0.02)
