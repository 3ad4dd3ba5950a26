"""The two-stage search for a dropout rate: at random, then log-spaced around the best."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import DropoutSettings, TrainSettings
from triflare.train.trainer import train_models

# Of (sample, pass, class) probabilities and (sample,) labels.
Loss = Callable[[NDArray[np.float32], NDArray[np.int64]], float]

_OPEN_END = 20  # how far below the lowest random rate the second stage may look


@dataclass(frozen=True)
class ScoredModels:
    """Models that differ in their dropout rate, with their losses on validation data."""

    models: tuple[Model, ...]
    losses: NDArray[np.float64]  # (model,)

    def __add__(self, other: "ScoredModels") -> "ScoredModels":
        return ScoredModels(self.models + other.models, np.concatenate([self.losses, other.losses]))

    @property
    def best(self) -> Model:
        return self.models[np.argmin(self.losses)]


def search_dropout(
    training: LabelledFeatures,
    validation: LabelledFeatures,
    train: TrainSettings,
    dropout: DropoutSettings,
    loss: Loss,
    *,
    first_stage: ScoredModels | None = None,
    seed: int,
    **options: Any,
) -> ScoredModels:
    """Train and score the first stage or, given that, the second. `options` go to the trainer."""
    rates = narrowed_rates(first_stage, dropout) if first_stage else random_rates(dropout, seed)
    models = train_models(training, validation, train, rates=rates, seed=seed, **options)
    posteriors = (
        predict(model, validation.features, passes=dropout.passes, seed=seed) for model in models
    )
    return ScoredModels(models, np.array([loss(each, validation.labels) for each in posteriors]))


def random_rates(settings: DropoutSettings, seed: int) -> list[float]:
    """The first stage's rates, ascending."""
    return sorted(np.random.default_rng(seed).uniform(0, settings.max_rate, settings.n_rates))


def narrowed_rates(first: ScoredModels, settings: DropoutSettings) -> list[float]:
    """The second stage's rates: log-spaced between the neighbours of the first stage's best."""
    rates, best = [model.dropout for model in first.models], first.best.dropout
    low = max((rate for rate in rates if rate < best), default=best / _OPEN_END)
    high = min((rate for rate in rates if rate > best), default=settings.max_rate)
    return np.geomspace(low, high, settings.n_rates + 2)[1:-1].tolist()
