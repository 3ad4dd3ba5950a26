"""The manual's commands run, and its links lead somewhere."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from casacore import tables

from triflare.config.samples import group_observations, read_sample_sheet
from triflare.report.table import COLUMNS
from triflare.simulate.writers.files import write_observation

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line.partition(" #")[0].strip() for line in lines]


@pytest.fixture(scope="module")
def desk(checkout, observation, steps_of):
    """A checkout with the files that the manual speaks of."""
    path = shutil.copytree(observation, checkout / "obs.ms")
    with tables.table(str(path), readonly=False, ack=False) as ms:
        data = ms.getcol("DATA")
        ms.addcols(tables.makearrcoldesc("CORRECTED_DATA", 0j, 2, valuetype="complex"))
        ms.putcol("CORRECTED_DATA", data)
    (checkout / "pulsars.csv").write_text("PSRJ,RAJ,DECJ\nJ0835-4510,08:35:20.6,-45:10:35\n")
    (checkout / "night").mkdir()
    write_observation(checkout / "night/1.uvh5", steps_of(slice(48)))
    write_observation(checkout / "night/2.uvh5", steps_of(slice(48, None)))
    sheet = "observation\tpath\nnight\tnight/1.uvh5\nnight\tnight/2.uvh5\n"
    (checkout / "night.tsv").write_text(sheet)
    few_pulses = "recovery: {fluxes: [100], widths: [1], offsets: [0.5], repeats: 1}"
    (checkout / "few_pulses.yaml").write_text(few_pulses)
    return checkout


@each_page
def test_commands_run(page, desk, shell):
    """What takes minutes, or a cluster, or a download, is planned but not run.

    The README's search runs to its end. The other searches, which differ from it only in what they
    read, stop once they have read it.
    """
    for command in commands(page):
        program, _, rest = command.partition(" ")
        if program == "make":
            shell("bash", "-c", f"make --dry-run {rest}", cwd=ROOT)
        elif program == "snakemake":
            without_conda = re.sub(r"--sdm conda|--conda-\S+", "", rest)
            shell("bash", "-c", f"snakemake --dry-run {without_conda}", cwd=desk)
        elif program == "triflare":
            if "--profile" in rest:
                command += " --dry-run"
            elif rest.startswith("recover"):
                command += " --config few_pulses.yaml"
            elif rest.startswith("retrain"):
                command += " -- --dry-run"
            elif rest.startswith("search") and page.name != "README.md":
                command += " -- ingest"
            shell("bash", "-c", command, cwd=desk)
    if code := "".join(blocks(page, "python")):
        shell("python", "-c", code, cwd=desk)
    if page.name == "tutorial.md":
        (source,) = csv.DictReader((desk / "tutorial/sources.csv").read_text().splitlines())
        assert (source["n_events"], source["match"]) == ("5", "My pulsar")
        assert float(source["period_s"]) == pytest.approx(
            203.7, abs=float(source["period_error_s"])
        )
        profile = np.genfromtxt(desk / "tutorial/folded/profile.csv", delimiter=",", names=True)
        peak = profile[profile["i"].argmax()]
        assert (peak["phase"], peak["i"]) == pytest.approx((40 / 203.7, 0.5), abs=0.1)
    if page.name == "extract.md":
        steps = np.genfromtxt(desk / "found/light_curve.csv", delimiter=",", names=True)
        assert len(steps) == 96 and np.isfinite([steps["i"], steps["phase"]]).all()


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_sheet_reads_as_described(tmp_path):
    (tmp_path / "sheet.csv").write_text(*blocks(ROOT / "config/README.md", "csv"))
    observations = group_observations(read_sample_sheet(tmp_path / "sheet.csv"))
    assert [(each.name, len(each.paths)) for each in observations] == [
        ("crab", 2),
        ("drift.uvh5", 1),
    ]


def test_every_column_is_explained():
    page = (ROOT / "docs/candidates.md").read_text("utf-8")
    assert [column.name for column in COLUMNS if f"`{column.name}`" not in page] == []
