"""What release 0.1.0 stored still opens, and its results folder is still triflare's own."""

import os
import tarfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import h5py
import pytest

from triflare.classify.model import Model
from triflare.core.candidates import SearchResult
from triflare.core.products import load
from triflare.detect.scores import Scores
from triflare.ingest.product import StoredVisibilities
from triflare.report.picture import draw_all
from triflare.report.table import rank_candidates

DATA = Path(os.environ.get("TRIFLARE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
ARCHIVE = DATA.parent / "released" / "9cff149.tar.gz"


@pytest.fixture
def released(tmp_path):
    if not ARCHIVE.exists():
        pytest.skip(
            f"there is no {ARCHIVE}; set TRIFLARE_TEST_DATA to the folder of data beside it"
        )
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def loaded_names(value):
    """The paths in HDF5 of the arrays and scalars that a record holds."""
    if is_dataclass(value):
        return {
            f"/{field.name}{rest}"
            for field in fields(value)
            for rest in loaded_names(getattr(value, field.name))
        }
    if isinstance(value, tuple) and value and not isinstance(value[0], str):
        return {f"/{i}{rest}" for i, item in enumerate(value) for rest in loaded_names(item)}
    return set() if value is None else {""}


def stored_names(node):
    if isinstance(node, h5py.Dataset):
        return {node.name}
    attributes = {f"{node.name.rstrip('/')}/{name}" for name in node.attrs}
    return attributes.union(*map(stored_names, node.values()))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("found/products/control.uvh5/detect.0of1.h5", Scores),
        ("found/products/control.uvh5/classify.h5", SearchResult),
        ("found/products/control.uvh5/localise.h5", SearchResult),
        ("retrained_model.h5", Model),
    ],
)
def test_a_stored_record_opens_whole(released, name, kind):
    with h5py.File(released / name) as file:
        stored = stored_names(file) - {"/triflare_product", "/format_version"}
    assert stored <= loaded_names(load(released / name, kind))


def test_the_stored_visibilities_and_candidates_read_as_they_were(released):
    products = released / "found/products/control.uvh5"
    result = load(products / "localise.h5", SearchResult)
    assert [round(each.significance, 2) for each in result.candidates] == [17.67, 17.53, 17.34]
    assert result.candidates[0].ra_deg == pytest.approx(357.0710634, abs=1e-7)
    assert StoredVisibilities([products / "ingest.0of1.h5"]).setup.shape == result.setup.shape


@pytest.mark.parametrize("edited", [False, True])
def test_its_folder_is_searched_into_again_and_a_changed_table_is_kept(
    released, shell, candidates, edited
):
    table = released / "found/candidates.csv"
    if edited:
        table.write_text(table.read_text().replace("\n", ",seen\n"))
    before = table.read_text()
    settings = ("--config", "found/run_settings.yaml")
    if edited:  # a missing file is the quickest run that replaces the table
        shell("triflare", "search", "gone.ms", "--out", "found", cwd=released, status=3)
        assert (released / "found/candidates.kept-1.csv").read_text() == before
    else:
        shell("triflare", "search", "control.uvh5", "--out", "found", *settings, cwd=released)
        assert [row["label"] for row in candidates(released / "found")] == ["transient"] * 3
        assert [path.name for path in released.rglob("*.kept-*")] == ["report.kept-1.html"]


def test_its_model_is_used_or_says_how_to_retrain(released, shell, candidates):
    (released / "model.yaml").write_text("classify: {model: retrained_model.h5}")
    search = ("triflare", "search", "control.uvh5", "--out", "new", "--config", "model.yaml")
    run = shell(*search, cwd=released, status=None)
    if run.returncode:
        assert "retrain" in run.stderr.replace("retrained_model", "")
    else:
        assert [row["label"] for row in candidates(released / "new")] == ["transient"] * 3


def test_its_stored_evidence_is_drawn(released):
    result = load(released / "found/products/control.uvh5/localise.h5", SearchResult)
    best = rank_candidates({"control": result})[0]
    assert draw_all([(best, result.setup)])[best.id].startswith(b"\x89PNG")
