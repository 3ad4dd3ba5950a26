import pandas as pd


def test_a_model_retrained_from_any_folder_on_a_background_serves_a_search(
    shell, observation, candidates, tmp_path
):
    (tmp_path / "few.yaml").write_text("retrain: {epochs: 60, n_rates: 1}")
    options = "--out", "mine", "--scenes", 60, "--config", "few.yaml", "--cores", 2
    run = shell("triflare", "retrain", observation, *options, cwd=tmp_path)
    model = tmp_path / "mine/models/matched.h5"
    assert str(model) in run.stdout
    assert model.with_name("reliability.png").read_bytes().startswith(b"\x89PNG")
    assert "network" in set(pd.read_csv(model.with_name("scores.csv")).classifier)

    (tmp_path / "mine.yaml").write_text("classify: {model: mine/models/matched.h5}")
    options = "--out", "out", "--config", "mine.yaml", "--closure-only"
    shell("triflare", "search", observation, *options, cwd=tmp_path)
    assert "transient" in [row["label"] for row in candidates(tmp_path / "out")]
