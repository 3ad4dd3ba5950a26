from triflare.classify.model import Model
from triflare.core.products import load


def test_a_model_retrained_on_a_background_serves_a_search(
    checkout, shell, observation, candidates, tmp_path
):
    retrain = f"retrain: {{scenes: 240, epochs: 60, n_rates: 1, background: {observation}}}\n"
    (checkout / "retrain.yaml").write_text(retrain)
    shell("snakemake", "retrain", "--cores", 2, "--configfile", "retrain.yaml", cwd=checkout)
    model = checkout / "results/models/matched.h5"
    assert load(model, Model).validation_mcc > 0.4
    assert model.with_name("reliability.png").read_bytes().startswith(b"\x89PNG")

    (config := tmp_path / "mine.yaml").write_text(f"classify: {{model: {model}}}\n")
    shell(
        "triflare",
        "search",
        observation,
        "--out",
        tmp_path / "out",
        "--config",
        config,
        "--closure-only",
    )
    assert "transient" in [row["label"] for row in candidates(tmp_path / "out")]
