"""Train one stage of the dropout search as a stack, and score it by KL divergence."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.closure.paper_features import FEATURES
from triflare.core.products import load, save
from triflare.paper.dataset import load_dataset
from triflare.train.dropout_search import ScoredModels, search_dropout
from triflare.train.metrics import soft_label_distances

with logged():
    params, first = snakemake.params, snakemake.input.get("first_stage")
    std = params.dropout.soft_label_std
    dataset = load_dataset(snakemake.input.closure, snakemake.input.truth)
    stage = search_dropout(
        dataset.samples("training"),
        dataset.samples("validation"),
        params.train,
        params.dropout,
        lambda posteriors, labels: soft_label_distances(posteriors, labels, std)[0],
        first_stage=load(first, ScoredModels) if first else None,
        seed=params.seed,
        features=FEATURES,
        soft_label_std=std,
        checkpoint=f"{snakemake.output.models}.checkpoint",
        threads=snakemake.threads,
        progress=show_progress(),
    )
    save(snakemake.output.models, stage)
    if not first:
        Path(snakemake.output.best_rate).write_text(f"{stage.best.dropout:.4f}\n")
