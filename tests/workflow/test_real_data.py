"""Real observations through `triflare search`, as one batch."""

import pytest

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
REFUSED = {
    "hera_2459122_bda.uvh5": "baseline-dependent averaging",
    "atca_miriad": "one time step",
    "meerkat_tDish.ms": "flagged",
    "mwa_integration_time.uvh5": "triangle",
    "mwa_gpubox_1131733552": "too little data",
}
VELA_BRIGHTEST_MJD = 59100.252145  # step 18


@pytest.fixture(scope="module")
def batch(real_data, shell, isolated, tmp_path_factory):
    out = tmp_path_factory.mktemp("real_batch")
    paths = map(real_data, [*SEARCHED, *REFUSED])
    return out, shell(*isolated, "triflare", "search", *paths, "--out", out, status=3)


@pytest.fixture(scope="module")
def rows_of(batch, candidates):
    return lambda name: [row for row in candidates(batch[0]) if row["observation"] == name]


def test_each_file_is_searched_or_refused_with_its_cause(batch):
    out, run = batch
    lines = [line for line in run.stderr.splitlines() if "Much of it is not searched" not in line]
    for (name, cause), line in zip(REFUSED.items(), lines, strict=True):
        assert cause in line.partition(f"{name}: ")[2] and "triflare failed" not in line
    report = (out / "report.html").read_text("utf-8")
    assert all(f"<h3>{name}</h3>" in report for name in SEARCHED)
    assert "that other windows also cover" in report  # ALMA's channel-average windows


def test_the_brightest_step_of_vela_is_in_the_sky(rows_of):
    best = min(rows_of("askap_vela_2020.ms"), key=lambda row: int(row["id"]))
    assert best["label"] in ("transient", "variable")
    assert float(best["mjd"]) == pytest.approx(VELA_BRIGHTEST_MJD, abs=5 / 86400)


def test_real_interference_is_rfi(rows_of):
    labels = [row["label"] for row in rows_of("hera_2458043.12552_miriad")]
    assert labels.count("rfi") >= 3 and "transient" not in labels


@pytest.mark.parametrize("name", ["vla_3DDAT.uvfits", "mwa_calico_1freq.uvfits", "carma_miriad"])
def test_a_quiet_observation_has_no_transient(rows_of, name):
    assert "transient" not in [row["label"] for row in rows_of(name)]
