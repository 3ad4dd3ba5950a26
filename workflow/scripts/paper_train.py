"""Train one network on one of the paper's data sets."""

from job import logged, show_progress, snakemake

from triflare.closure.paper_features import FEATURES
from triflare.core.products import save
from triflare.paper.dataset import load_dataset
from triflare.train.trainer import train_models

with logged():
    params = snakemake.params
    dataset = load_dataset(snakemake.input.closure, snakemake.input.truth)
    (model,) = train_models(
        dataset.samples("training"),
        dataset.samples("validation"),
        params.settings,
        rates=[params.rate],
        seed=params.seed,
        features=FEATURES,
        soft_label_std=params.soft_label_std,
        checkpoint=f"{snakemake.output[0]}.checkpoint",
        progress=show_progress(),
    )
    save(snakemake.output[0], model)
