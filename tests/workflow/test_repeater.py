"""A source that pulses for 20 s every few minutes, on two days, through the commands."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import triflare
from triflare.classify.second_look import REMARK
from triflare.core.geometry import offset_to_radec_deg
from triflare.inject.real_sky import pulse_of_snr
from triflare.simulate.geometry import offset_at
from triflare.simulate.sky import draw_sources
from triflare.simulate.writers.files import write_observation

PERIOD_S, OFFSET = 203.7, offset_at(0.05, 0)


def write_days(folder):
    """On the second day, most pulses are too faint for a search of the whole field."""
    rng, array = np.random.default_rng(1), triflare.load_array("vla").select(np.arange(0, 27, 2))
    first = triflare.plan_observation(array, n_steps=112, step_s=8, n_channels=2, dec_deg=30)
    sky = draw_sources(rng, 3, radius_deg=0.1, max_flux=1)
    for name, turn, snr in (("bright", 0, 30), ("faint", 423, 7.5)):
        setup = replace(first, mjd=first.mjd + turn * PERIOD_S / 86400)
        pulse = pulse_of_snr(setup, 1, snr, 2.5, 5, OFFSET)
        pulses = [replace(pulse, mjd=pulse.mjd + n * PERIOD_S / 86400) for n in range(5)]
        vis = triflare.add_events(triflare.observe_sky(setup, sky), pulses)
        write_observation(folder / f"{name}.uvh5", triflare.add_noise(rng, vis))
    return offset_to_radec_deg(OFFSET, first.phase_centre_rad[0])


def test_two_days_give_one_named_source_with_its_faint_pulses_and_period(
    shell, candidates, tmp_path
):
    at, out = write_days(tmp_path), tmp_path / "out"
    (tmp_path / "known.csv").write_text("name,ra,dec\nLPT,{},{}\n".format(*at))
    words = "bright.uvh5", "faint.uvh5", "--out", out
    shell("triflare", "search", *words, "--catalogue", "known.csv", "--dm-max", 50, cwd=tmp_path)
    (source,) = csv.DictReader((out / "sources.csv").read_text().splitlines())
    assert source["match"] == "LPT"
    assert float(source["period_s"]) == pytest.approx(PERIOD_S, abs=float(source["period_error_s"]))
    faint = [row for row in candidates(out) if row["remark"] == REMARK]
    assert len(faint) >= 2 and {row["observation"] for row in faint} == {"faint.uvh5"}
    assert {row["source"] for row in faint} == {source["source"]}
    planned = shell("triflare", "extract", *words, "--at", *at, "--", "--dry-run", cwd=tmp_path)
    jobs = planned.stdout + planned.stderr
    assert "extract_part" in jobs and "image_part" not in jobs  # the search's images serve again
