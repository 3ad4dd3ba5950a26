import csv
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.io import votable

from triflare.report.gallery import draw_pictures
from triflare.report.names import utc_text
from triflare.report.settings import ReportSettings
from triflare.report.summary import write_summary
from triflare.report.table import rank_candidates
from triflare.report.totals import describe_totals

HEADER = (
    "observation,id,mjd,utc,width_s,freq_lo_mhz,freq_hi_mhz,dm,significance,false_alarms,label,"
    "p_transient,p_rfi,p_noise,p_transient_std,ra_deg,dec_deg,position_error_deg,found_by,remark,"
    "name,field,scan,flux,flux_error,flux_unit,v_fraction,steady_flux,source,match,verdict\n"
)


def test_csv_ranks_the_batch_and_leaves_unknowns_empty(summary, results):
    with (summary / "candidates.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["significance"]) for row in rows] == [30, 12, 9, 8]
    assert [row["id"] for row in rows] == ["1", "2", "3", "4"]
    assert rows[1]["observation"] == "'" + next(iter(results))  # not a formula
    assert rows[1]["utc"] == "2023-02-25T12:00:10.250"
    assert (rows[1]["dm"], rows[1]["ra_deg"], rows[1]["position_error_deg"]) == ("", "", "")
    assert (float(rows[2]["dm"]), float(rows[2]["dec_deg"])) == (100, -30.5)
    assert [row["found_by"] for row in rows] == ["closure", "closure", "image", "closure"]
    assert [row["flux"] for row in rows] == ["", "", "0.01234", ""] and not rows[2]["flux_unit"]
    assert rows[2]["p_transient_std"] == "" and rows[2]["remark"].startswith("'=a steady source, ")


def test_a_search_without_events_has_a_header_and_a_report(results, tmp_path):
    quiet = {"quiet.ms": replace(results["plain.uvh5"], candidates=())}
    write_summary(tmp_path, quiet, ReportSettings())
    assert (tmp_path / "candidates.csv").read_text() == HEADER
    assert "No event passed" in (tmp_path / "report.html").read_text("utf-8")
    assert len(votable.parse_single_table(tmp_path / "candidates.vot").array) == 0


def test_votable_is_valid_and_has_units(summary, results):
    table = votable.parse_single_table(summary / "candidates.vot", verify="exception").to_table()
    assert table.colnames == HEADER.strip().split(",")
    assert table["observation"][1] == next(iter(results))
    assert table["freq_lo_mhz"].quantity[0] == 1.392 * u.GHz
    assert table["remark"][2] == results["plain.uvh5"].candidates[1].remark
    assert table["dm"].unit == u.pc / u.cm**3
    assert np.array_equal(table["ra_deg"].mask, [True, True, False, True])


def test_utc_rounds_into_the_next_day():
    assert utc_text(60000.9999999999) == "2023-02-26T00:00:00.000"


@pytest.mark.parametrize(("limit", "ids"), [(0, []), (2, [2, 3]), (9, [1, 2, 3])])
def test_pictures_go_to_transients_first(results, limit, ids):
    assert sorted(draw_pictures(rank_candidates(results), results, limit)) == ids


def test_a_repeater_takes_no_picture_from_another_source(results):
    result = results["plain.uvh5"]
    pulses = [replace(result.candidates[1], significance=50.0 - n) for n in range(5)]
    once = replace(result.candidates[1], ra_deg=151.0)
    batch = {"field.ms": replace(result, candidates=(*pulses, once))}
    assert sorted(draw_pictures(rank_candidates(batch), batch, 2)) == [1, 6]


def test_a_picture_keeps_nothing_of_the_one_before(results):
    rows = rank_candidates(results)
    assert draw_pictures(rows, results, 9)[1] == draw_pictures(rows[:1], results, 9)[1]


def with_evidence(results, **arrays):
    """One observation, whose first candidate has these in its evidence."""
    result = results["plain.uvh5"]
    first, second = result.candidates
    first = replace(first, evidence=replace(first.evidence, **arrays))
    return {"odd.ms": replace(result, candidates=(first, second))}


def test_infinite_evidence_is_drawn(results):
    evidence = results["plain.uvh5"].candidates[0].evidence
    names = ("light_curve", "dynamic_spectrum", "closure_products", "antenna_amplitudes")
    arrays = {name: getattr(evidence, name).copy() for name in names}
    for array in arrays.values():
        array.flat[:2] = np.inf, -np.inf
    odd = with_evidence(results, **arrays)
    assert draw_pictures(rank_candidates(odd), odd, 9)[1].startswith(b"\x89PNG")


def test_a_failed_picture_costs_nothing_else(results, tmp_path):
    write_summary(tmp_path, with_evidence(results, light_curve=np.zeros(2)), ReportSettings())
    assert [path.name for path in (tmp_path / "candidate_pictures").iterdir()] == ["2.png"]
    assert len((tmp_path / "candidates.csv").read_text().splitlines()) == 3
    assert "No picture could be drawn of candidate 1;" in (tmp_path / "report.html").read_text()


def test_a_control_character_in_a_name_is_spelled_out(results, tmp_path):
    write_summary(tmp_path, {"a\x01\x1b.ms": results["plain.uvh5"]}, ReportSettings(1))
    table = votable.parse_single_table(tmp_path / "candidates.vot", verify="exception").to_table()
    assert table["observation"][0] == r"a\x01\x1b.ms"
    assert len(list((tmp_path / "candidate_pictures").iterdir())) == 1


def test_the_terminal_counts_believable_events_apart(results):
    *shown, totals = describe_totals(rank_candidates(results)).splitlines()
    assert totals == "Believable: 1 transient, 1 variable. Also 1 at chance level, 1 rfi, 0 noise"
    assert ["at chance level" in line for line in shown] == [False, False, True]
