from dataclasses import replace

import numpy as np
import pytest

from triflare.core.candidates import Candidate
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import plan_observation
from triflare.sources.arrivals import barycentre_s
from triflare.sources.grouping import find_sources
from triflare.sources.settings import SourceSettings

SETUP = plan_observation(load_array("atca"), n_steps=4, n_channels=2, step_s=4)
EVENT = Candidate(60000, 20, 1400, 1410, np.nan, 9, 0, "transient", 1, 0, 0, 0, 0, 0, 0.001)


def sources_of(*changes, catalogues=()):
    events = [(replace(EVENT, **change), SETUP) for change in changes]
    return find_sources(events, SourceSettings(tuple(map(str, catalogues))))


def test_events_are_grouped_within_their_errors_and_across_zero_hours():
    sources = sources_of(
        {"ra_deg": 0.004, "position_error_deg": 0.1},  # ties no two together
        {"ra_deg": 359.9995},
        {"ra_deg": 0.02},
        {"ra_deg": 0.0005},
        {"label": "rfi"},
        {"ra_deg": np.nan},
    )
    assert [source.events for source in sources] == [(0, 1, 3), (2,)]
    assert [source.name for source in sources] == ["J000000.0+000000", "J000004.8+000000"]
    assert sources[0].position_error_deg == 0.001 and np.isnan(sources[0].period_s)


def test_a_repeater_on_two_days_is_one_source_with_its_period_and_name(tmp_path):
    """The Earth's motion stretches the period by 0.02 s here. Two beams see each pulse."""
    (catalogue := tmp_path / "known.csv").write_text("name,ra,dec\nLPT,16:20:00.1,-21:00:00\n")
    place, site_m = {"ra_deg": 245.0, "dec_deg": -21.0}, SETUP.antenna_xyz_m[0]
    due_s = 60000 * 86400 + 217.3 * np.r_[:40, 400:440]
    mjd = [2 * due - barycentre_s(due / 86400, 245, -21, site_m) for due in due_s] / np.float64(
        86400
    )
    events = [place | {"mjd": each} for each in mjd]
    (source,) = sources_of(*events, *events, catalogues=[catalogue])
    assert (len(source.events), source.match) == (160, "LPT")
    assert source.period_s == pytest.approx(217.3, abs=source.period_error_s)
    assert source.period_error_s < 0.003


def test_a_counterpart_that_chance_would_give_is_left_out(tmp_path):
    places = np.random.default_rng(0).uniform(-1, 1, (3000, 2)) + [10, 0]
    rows = "".join(f"s{n},{ra},{dec}\n" for n, (ra, dec) in enumerate(places))
    (catalogue := tmp_path / "dense.csv").write_text(f"name,ra,dec\n{rows}")
    on_one = {"ra_deg": places[7, 0], "dec_deg": places[7, 1]}
    for change, match in (({}, "s7"), ({"position_error_deg": 0.03}, ""), ({"dec_deg": 5}, "")):
        assert sources_of(on_one | change, catalogues=[catalogue])[0].match == match
