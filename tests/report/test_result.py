"""What a result gives in Python."""

from dataclasses import replace

import pandas as pd
import pytest
from matplotlib.figure import Figure

from triflare.core.errors import InputError


@pytest.fixture
def result(results):
    result = results["plain.uvh5"]
    rfi, placed = result.candidates
    return replace(result, candidates=(replace(rfi, evidence=None), placed))


def test_its_repr_is_short(result):
    assert (
        repr(result) == "<SearchResult: 1 rfi, 1 variable; 60 steps of 6 antennas, method matched>"
    )
    assert len(repr(result.candidates[1])) < 700


def test_its_dataframe_is_the_table_of_its_report(result, tmp_path):
    (catalogue := tmp_path / "known.csv").write_text("name,ra,dec\nmine,150.25,-30.5\n")
    table = result.to_dataframe(catalogue)
    written = pd.read_csv(result.write_report(tmp_path, catalogue).with_name("candidates.csv"))
    assert list(table) == list(written) and table["match"].tolist() == ["", "mine"]
    assert table[["name", "significance"]].equals(written[["name", "significance"]])
    assert replace(result, candidates=()).to_dataframe().dtypes.equals(table.dtypes)


def test_its_plot_has_a_dot_for_each_candidate(result):
    lines = {line.get_label(): line for line in result.plot(Figure().subplots()).lines}
    assert lines["variable"].get_xydata()[0] == pytest.approx([10.25, 9], abs=1e-3)


def test_its_report_replaces_its_own_files_and_no_others(result, tmp_path):
    result.write_report(tmp_path)
    bare = replace(result, candidates=result.candidates[:1])
    page = bare.write_report(tmp_path)
    assert not list(tmp_path.glob("candidate_pictures/*"))
    page.write_text("mine")
    with pytest.raises(InputError, match="report.html is in the way"):
        bare.write_report(tmp_path)
    assert page.read_text() == "mine"
