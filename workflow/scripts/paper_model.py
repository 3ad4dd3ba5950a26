"""Train the model that `--method paper` ships with."""

import numpy as np
from job import logged, show_progress, snakemake

from triflare.closure.paper_features import FEATURES
from triflare.core.products import save
from triflare.paper.samples import draw_paper_samples
from triflare.train.settings import TrainSettings
from triflare.train.trainer import train_models

with logged():
    rng = np.random.default_rng(snakemake.params.seed)
    (model,) = train_models(
        draw_paper_samples(rng, 30_000),
        draw_paper_samples(rng, 3000),
        TrainSettings(epochs=40, device=snakemake.params.device),
        rates=[0.03],  # the paper's choice
        seed=snakemake.params.seed,
        features=FEATURES,
        progress=show_progress(),
    )
    save(snakemake.output[0], model)
