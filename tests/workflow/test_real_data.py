"""Real observations: the library searches each, and the command those that pyuvdata reads."""

from functools import cache

import pytest

import triflare
from triflare.report.settings import ReportSettings
from triflare.report.summary import write_summary

SEARCHED = (
    "askap_vela_2020.ms",
    "askap_vela_2019.ms",
    "hera_2458043.12552_miriad",
    "vla_3DDAT.uvfits",
    "evla_day2_1scan.ms",
    "lofar_tDemix.ms",
    "mwa_calico_1freq.uvfits",
    "carma_miriad",
    "eht_M87_2017_096_lo.uvfits",
    "vlba_mojave.uvfits",
    "alma_mssel_small.ms",
)
VELA_BRIGHTEST_MJD = 59100.252145  # step 18


@pytest.fixture(scope="module")
def result_of(real_data):
    return cache(lambda name: triflare.search(real_data(name)))


def labels(result):
    return [candidate.label for candidate in result.candidates]


@pytest.mark.parametrize("name", SEARCHED)
def test_each_file_is_searched_and_reported(result_of, name, tmp_path):
    write_summary(tmp_path, {name: result_of(name)}, ReportSettings(max_pictures=2))
    report = (tmp_path / "report.html").read_text("utf-8")
    assert f"<h3>{name}</h3>" in report and "No picture could be drawn" not in report
    # ALMA's channel-average windows
    assert "that other windows also cover" in report or name != "alma_mssel_small.ms"


def test_the_command_reads_through_pyuvdata_offline(real_data, shell, isolated, tmp_path):
    paths = map(real_data, ["carma_miriad", "mwa_gpubox_1131733552"])
    search = ("triflare", "search", *paths, "--out", tmp_path, "--closure-only")
    run = shell(*isolated, *search, status=3)
    (line,) = (line for line in run.stderr.splitlines() if "Much of it is not searched" not in line)
    assert "mwa_gpubox_1131733552: too little data" in line
    assert "<h3>carma_miriad</h3>" in (tmp_path / "report.html").read_text("utf-8")


def test_the_brightest_step_of_vela_is_in_the_sky(result_of):
    best = result_of("askap_vela_2020.ms").candidates[0]
    assert best.label in ("transient", "variable")
    assert best.mjd == pytest.approx(VELA_BRIGHTEST_MJD, abs=5 / 86400)


def test_real_interference_is_rfi(result_of):
    found = labels(result_of("hera_2458043.12552_miriad"))
    assert found.count("rfi") >= 3 and "transient" not in found


@pytest.mark.parametrize("name", ["vla_3DDAT.uvfits", "mwa_calico_1freq.uvfits", "carma_miriad"])
def test_a_quiet_observation_has_no_transient(result_of, name):
    assert "transient" not in labels(result_of(name))
