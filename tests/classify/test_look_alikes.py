"""Faults and look-alikes on small real skies, with both searches."""

import os
import tarfile
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest

import triflare
from triflare.evaluate.causes import find_causes
from triflare.evaluate.matching import distance_deg
from triflare.inject.kinds import draw_event
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.arrays import random_array
from triflare.simulate.modes import DAY_RA_DEG, Mode

_DATA = os.environ.get("TRIFLARE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data")
FAULT_FILES = Path(_DATA).parent / "faults"


def search(*cues, cut=0.1):
    """Each cue is a kind, a step, a width and a S/N. Returns the rows with their events' kinds."""
    rng = np.random.default_rng(crc32(repr(cues).encode()))
    array = random_array(rng, 18, 600)
    mode = Mode(array, 1e9, 40e6, 8, 32, 8.0, 300.0, 1.6, ra_deg=DAY_RA_DEG, n_sources=10)
    truth = plan_real_sky(rng, mode).with_brightest(5 * mode.noise_jy)
    events = [
        draw_event(rng, kind, truth.backdrop, step=step, width=width, snr=snr)
        for kind, step, width, snr in cues
    ]
    settings = triflare.ClassifySettings(max_false_alarms=cut, max_pictures=0)
    rows = triflare.search(truth.observe(events), classify=settings).candidates
    causes = find_causes(truth.backdrop, events, rows)
    return [(row, cause and cause.kind) for row, cause in zip(rows, causes, strict=True)]


def transients(found):
    return sorted(
        str(kind) for row, kind in found if row.label == "transient" and row.false_alarms < 0.01
    )


@pytest.mark.parametrize(
    "faults",
    [
        [("slewing", 0, 1, 0), ("scale_jump", 13, 2, 0)],
        [("off_source", 5, 2, 0), ("garbage", 14, 4, 0)],
        [("calibration_steps", 0, 1, 0), ("hopping_bursts", 10, 16, 100)],
        [("restless_gains", 0, 1, 0), ("dense_bursts", 10, 16, 100)],
        [("sky_swell", 6, 5, 0), ("gain_swell", 15, 4, 0)],
        [("scintillation", 0, 1, 0), ("ground_transmitter", 10, 1, 100)],
        [("aircraft", 5, 3, 300), ("sun", 14, 2, 300)],
    ],
    ids=lambda faults: "+".join(cue[0] for cue in faults),
)
def test_faults_neither_make_a_transient_nor_hide_a_pulse(faults):
    found = search(*faults, ("pulse", 26, 1, 40))
    assert transients(found) == ["pulse"]
    assert all(row.remark for row, _ in found)
    assert all(row.false_alarms > 1e-3 for row, _ in found if row.label == "noise")


def test_narrow_and_drifting_bursts_are_one_transient_each_and_a_flare_is_variable():
    found = search(("narrow_burst", 4, 1, 40), ("drifting_burst", 15, 2, 60), ("flare", 27, 2, 40))
    assert transients(found) == ["drifting_burst", "narrow_burst"]
    (flare,) = [row for row, kind in found if kind == "flare"]
    assert flare.label == "variable" and 3 * flare.flux_error < flare.flux < flare.steady_flux


def test_the_cut_changes_no_row():
    cues = ("pulse", 6, 1, 12), ("pulse", 14, 3, 40), ("narrowband_near", 24, 1, 100)
    strict, loose = (
        {row.significance: replace(row, found_by="") for row, _ in search(*cues, cut=cut)}
        for cut in (1e-3, 300)
    )
    assert 3 <= len(strict) < len(loose)
    assert [repr(row) for row in strict.values()] == [repr(loose[key]) for key in strict]


@pytest.mark.parametrize(
    "name", ["slewing", "scale_jumps", "garbage_steps", "hopping_bursts", "ground_transmitter"]
)
def test_a_file_with_a_fault_gives_its_three_placed_transients(name, tmp_path):
    if not (FAULT_FILES / "observations.tar.gz").exists():
        pytest.skip(f"observations.tar.gz is not in {FAULT_FILES}, beside TRIFLARE_TEST_DATA")
    with tarfile.open(FAULT_FILES / "observations.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    pulses = pd.read_csv(FAULT_FILES / "pulses.csv").query(f"file == '{name}.uvh5'")
    settings = triflare.ClassifySettings(max_false_alarms=0.01, max_pictures=0)
    rows = triflare.search(tmp_path / f"{name}.uvh5", classify=settings).candidates
    found = sorted((row for row in rows if row.label == "transient"), key=lambda row: row.mjd)
    assert len(found) == 3
    for row, pulse in zip(found, pulses.sort_values("mjd").itertuples(), strict=True):
        assert distance_deg(row, pulse.ra_deg, pulse.dec_deg) < 3 * row.position_error_deg
