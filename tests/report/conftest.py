from dataclasses import replace

import numpy as np
import pytest

from triflare.core.candidates import Candidate, Evidence, SearchResult, SkyImage
from triflare.report.settings import ReportSettings
from triflare.report.summary import write_summary
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import plan_observation

NAME = '=1+2 <img src=x onerror="document.title=1"> $é_{a}$ & b.ms'
SEARCHES = "Field 1: closure and imaging.\nField 2: closure only, as it <moves>"


def make_evidence(rng, n_bands, n_antennas):
    time_s = np.arange(-15.0, 16.0)
    pulse = 9 * np.exp(-(time_s**2) / 4)
    return Evidence(
        filtered=np.zeros((n_bands, 1, 15), np.complex64),
        variance=np.ones((n_bands, 1, 15), np.float32),
        uvw_m=np.zeros((n_bands, 15, 3)),
        phase_centre_rad=np.zeros(2),
        time_s=time_s,
        light_curve=np.where(time_s == 7, np.nan, pulse + rng.normal(size=31)),
        dynamic_spectrum=pulse / 3 + rng.normal(size=(n_bands, 31)),
        closure_products=3 + rng.normal(size=(3, 20)) + 1j * rng.normal(size=(3, 20)),
        antenna_amplitudes=rng.normal(1, 0.1, n_antennas),
        posteriors=rng.dirichlet([1, 30, 2], 100),
    )


@pytest.fixture(scope="session")
def results():
    """Two observations, with candidates of 30 (rfi), 12, 9 (variable) and 8 (bare) sigma."""
    rng = np.random.default_rng(0)
    setup = plan_observation(load_array("atca"), n_steps=60, n_channels=8, n_scans=2)
    setup = replace(setup, telescope="<b>ATCA</b>", mjd=setup.mjd - setup.mjd[0] + 60000.5)
    first = Candidate(
        *(60000.5 + 10.25 / 86400, 2.0, 1392.0, 1408.0, np.nan, 12.0, 1e-29),
        *("transient", 0.9, 0.06, 0.04, 0.02),
        remark="the phases are not calibrated",
        evidence=make_evidence(rng, 8, 6),
    )
    placed = replace(
        first,
        significance=9.0,
        dm=100.0,
        flux=0.01234,
        flux_error=0.00137,
        steady_flux=0.1,
        ra_deg=150.25,
        dec_deg=-30.5,
        position_error_deg=0.001,
        remark="=a steady source, <b>brighter</b>",
        label="variable",
        found_by="image",
        p_transient_std=np.nan,
        evidence=replace(first.evidence, posteriors=np.array([[0.1, 0.9, 0]])),
        image=SkyImage(rng.normal(size=(32, 32)), 0.002),
    )
    rfi = replace(first, significance=30.0, label="rfi", mjd=setup.mjd[40])
    faint = replace(
        first, significance=8.0, false_alarms=0.008, dm=20.0, evidence=None, mjd=setup.mjd[25]
    )
    peaks = np.where(np.arange(60) == 5, np.nan, rng.normal(3, 0.4, 60)).astype(np.float32)
    peaks[[10, 50, 51]] = 12, 9, 11
    result = SearchResult(
        setup, "matched", 5000, 5.1, peaks, (first, faint), searches=SEARCHES, masked="Masked: <a1>"
    )
    return {NAME: result, "plain.uvh5": replace(result, candidates=(rfi, placed))}


@pytest.fixture(scope="session")
def summary(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    skipped = {"<i>bad</i>.ms": "<i>bad</i>.ms: everything is flagged"}
    write_summary(folder, results, ReportSettings(), skipped=skipped)
    return folder


@pytest.fixture(scope="session")
def crowd(results, tmp_path_factory):
    """A report of 1,000 candidates."""
    result, folder = results["plain.uvh5"], tmp_path_factory.mktemp("crowd")
    placed = replace(
        result.candidates[1], false_alarms=3.41e-232, freq_lo_mhz=226142.7, freq_hi_mhz=228e3
    )
    many = [replace(placed, significance=2000.0 - n, ra_deg=100 + n / 7) for n in range(1000)]
    name = "scienceData.EMU_0529-60.SB50538.EMU_0529-60.beam08_averaged_cal.leakage.ms"
    write_summary(folder, {name: replace(result, candidates=tuple(many))}, ReportSettings(1))
    return folder
