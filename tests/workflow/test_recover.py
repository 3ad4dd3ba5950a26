import csv


def test_recover_measures_one_observation_and_refuses_another(shell, observation, tmp_path):
    config, out = tmp_path / "quick.yaml", tmp_path / "out"
    grid = "fluxes: [1, 500], widths: [2], offsets: [0], repeats: 3"
    config.write_text(f"recovery: {{methods: [matched, paper], {grid}}}")
    missing = tmp_path / "missing.ms"
    done = shell(
        "triflare", "recover", observation, missing, "--out", out, "--config", config, status=3
    )
    assert str(missing) in done.stderr and "Traceback" not in done.stderr
    with (out / "recovery" / "completeness.csv").open() as file:
        found = {
            (row["method"], row["flux_sigma"]): int(row["found"]) for row in csv.DictReader(file)
        }
    assert found["matched", "1"] == found["paper", "1"] == 0
    assert min(found["matched", "500"], found["paper", "500"]) >= 2
    assert len(list((out / "recovery").glob("*.png"))) == 1
    assert not (out / "candidates.csv").exists()
