"""The paper's rules, at a small size."""

import re
import zipfile

import pandas as pd
import pytest
import yaml

pytest.importorskip("casadata", reason="needs the casa extra")

SMALL = {
    "events": {"samples_per_class": 300},
    "train": {"epochs": 15},
    "dropout": {"n_rates": 2, "passes": 20},
    "shark_fin": {"n_positions": 2},
}


@pytest.fixture(scope="module")
def snakemake(checkout, shell):
    """Run Snakemake with some sections changed, and return the paper's rules that it names."""

    def run(*words, **changes):
        paper = {name: SMALL.get(name, {}) | changes.get(name, {}) for name in SMALL | changes}
        (checkout / "small.yaml").write_text(yaml.safe_dump({"paper": paper}))
        done = shell("snakemake", *words, "--cores", 2, "--configfile", "small.yaml", cwd=checkout)
        return set(re.findall(r"^paper_(\w+) +\d+$", done.stdout + done.stderr, re.M))

    return run


@pytest.fixture(scope="module")
def results(snakemake, checkout):
    snakemake("paper")
    return checkout / "results/paper"


def test_the_networks_learn_the_classes(results):
    table = pd.read_csv(results / "cross_snr.csv", index_col=["train_snr", "test_snr"])
    assert table.index.tolist() == [(7, 7), (7, 4), (4, 7), (4, 4)]
    assert table.macro_f1[7, 7] > max(0.75, table.macro_f1[7, 4])
    assert table.eval("macro_f1_lo <= macro_f1 <= macro_f1_hi").all()
    assert (table.filter(like="_as_").sum(axis=1) == 90).all()


def test_the_classical_rule_is_held_to_the_networks_false_alarms(results):
    table = pd.read_csv(results / "baseline.csv", index_col=["method", "snr"])
    false_alarms = table.noise_as_transient + table.rfi_as_transient
    assert false_alarms["classical_equal_false_alarms"].equals(false_alarms["network"])


def test_the_rate_chosen_on_validation_data_classifies_the_flare(results):
    search = pd.read_csv(results / "dropout_search.csv")
    assert search.groupby(["snr", "stage"]).size().tolist() == [2] * 4
    best = search.dropout[search[search.snr == 4].kl.idxmin()]
    flare = pd.read_csv(results / "shark_fin.csv", index_col=["dropout", "position", "step"])
    assert len(flare) == 2 * 2 * 11
    assert set(flare.index.unique("dropout")) == {best, 0.5}
    assert flare.p_transient[best, 0, 3] > max(flare.p_noise[best, 0, 3], flare.p_rfi[best, 0, 3])


def test_a_second_run_does_nothing(results, snakemake):
    assert snakemake("paper", "--dry-run") == set()


def test_dropout_settings_rerun_no_simulation_and_no_hard_labels(results, snakemake):
    rules = snakemake("paper", "--dry-run", dropout={"n_rates": 3})
    assert {"random_rates", "dropout_scores", "shark_fin"} <= rules
    assert rules <= {"random_rates", "narrowed_rates", "dropout_scores", "shark_fin", "provenance"}


def test_the_report_has_the_figures_with_their_captions(results, snakemake, checkout):
    snakemake("paper", "--report", "report.zip")
    with zipfile.ZipFile(checkout / "report.zip") as report:
        figures = {name.rpartition("/")[2][0] for name in report.namelist() if name.endswith("png")}
        assert figures >= set("12345678")
        assert b"Confusion matrices of the hard-label" in report.read("report/report.html")


def test_one_seed_gives_identical_tables(results, snakemake):
    before = {path: path.read_bytes() for path in results.glob("*.csv")}
    assert "simulate_sky" in snakemake("paper", "--forceall")
    assert len(before) == 5
    assert {path: path.read_bytes() for path in before} == before
