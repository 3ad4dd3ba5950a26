import csv

import pytest

import triflare
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.evaluate.localisation import distance_deg
from triflare.inject.observation import inject
from triflare.inject.settings import InjectSettings
from triflare.simulate.model import simulate_sky
from triflare.simulate.settings import SimulateSettings


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_search_of_the_demo_finds_its_truth_table(tmp_path, calibrated):
    paths = tmp_path / "demo.uvh5", tmp_path / "truth.csv"
    inject(simulate_sky(SimulateSettings()), InjectSettings(calibrated=calibrated), *paths)
    with paths[1].open() as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["transient", "rfi"] * 3
    assert {row["ra_deg"] for row in rows[1::2]} == {""}
    imaging = triflare.ImagingSettings(enabled=not calibrated)  # raw data need it for positions
    result = triflare.search(paths[0], imaging=imaging)
    found = [each for each in result.candidates if each.label == "transient"]
    for row, candidate in zip(rows[::2], sorted(found, key=lambda each: each.mjd), strict=True):
        assert abs(candidate.mjd - float(row["mjd"])) * SECONDS_PER_DAY < 1.5
        distance = distance_deg(candidate, float(row["ra_deg"]), float(row["dec_deg"]))
        assert distance < 3 * candidate.position_error_deg


def test_the_seed_decides_the_file(tmp_path):
    def written(name, seed):
        sky = simulate_sky(SimulateSettings(array="atca", n_steps=30), seed)
        inject(sky, InjectSettings(), tmp_path / name, tmp_path / "truth.csv", seed)
        return (tmp_path / name).read_bytes()

    assert written("a.uvfits", 1) == written("b.uvfits", 1) != written("c.uvfits", 2)
