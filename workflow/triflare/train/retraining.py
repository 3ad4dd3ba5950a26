"""Train the default search's model, choosing its dropout rate with the dropout search."""

from dataclasses import dataclass

import numpy as np

from triflare.classify.features import FEATURES
from triflare.train.dropout_search import Trials, narrowed_rates, random_rates, score_models
from triflare.train.examples import Examples
from triflare.train.metrics import log_loss
from triflare.train.samples import Samples
from triflare.train.settings import DropoutSettings, RetrainSettings, TrainSettings
from triflare.train.trainer import train_models


@dataclass(frozen=True)
class Split:
    training: Samples
    validation: Samples
    test: Samples


def split_examples(examples: Examples) -> Split:
    """80, 10 and 10% of the scenes."""
    part = np.maximum(examples.scene % 10 - 7, 0)
    return Split(*(examples.select(part == index) for index in range(3)))


def search_models(
    split: Split,
    settings: RetrainSettings,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: bool = False,
) -> Trials:
    """Both stages of the search, scored by the validation log loss of the Monte Carlo mean."""
    device = settings.device
    training = TrainSettings(epochs=settings.epochs, device=device)
    dropout = DropoutSettings(n_rates=settings.n_rates)

    def try_rates(rates: list[float]) -> Trials:
        models = train_models(
            split.training,
            split.validation,
            training,
            rates=rates,
            seeds=[seed] * len(rates),
            features=FEATURES,
            threads=threads,
            progress=progress,
        )
        return score_models(
            models, split.validation, log_loss, passes=dropout.passes, seed=seed, device=device
        )

    first = try_rates(random_rates(dropout, seed))
    return first + try_rates(narrowed_rates(first, dropout))
