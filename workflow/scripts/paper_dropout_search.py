"""Train one stage of the dropout search as a stack, and score it by KL divergence."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.closure.paper_features import FEATURES
from triflare.core.products import load, save
from triflare.paper.dataset import load_dataset
from triflare.train.dropout_search import Trials, narrowed_rates, random_rates, score_models
from triflare.train.metrics import soft_label_distances
from triflare.train.trainer import train_models

with logged():
    dropout, seed = snakemake.params.dropout, snakemake.params.seed
    dataset = load_dataset(snakemake.input.closure, snakemake.input.truth)
    first = snakemake.input.get("first_stage")
    rates = narrowed_rates(load(first, Trials), dropout) if first else random_rates(dropout, seed)
    models = train_models(
        dataset.samples("training"),
        dataset.samples("validation"),
        snakemake.params.train,
        rates=rates,
        seeds=[seed] * len(rates),  # one seed, so that only the rate differs
        features=FEATURES,
        soft_label_std=dropout.soft_label_std,
        checkpoint=f"{snakemake.output.trials}.checkpoint",
        threads=snakemake.threads,
        progress=show_progress(),
    )
    trials = score_models(
        models,
        dataset.samples("validation"),
        lambda found, labels: soft_label_distances(found, labels, dropout.soft_label_std)[0],
        passes=dropout.passes,
        seed=seed,
        device=snakemake.params.train.device,
    )
    save(snakemake.output.trials, trials)
    if not first:
        Path(snakemake.output.best_rate).write_text(f"{trials.best.dropout:.4f}\n")
