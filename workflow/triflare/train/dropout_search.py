"""The two-stage search for a dropout rate: at random, then log-spaced around the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.train.samples import Samples
from triflare.train.settings import DropoutSettings

# A loss, of (sample, pass, class) probabilities and (sample,) labels.
Score = Callable[[NDArray[np.float32], NDArray[np.int64]], float]

_OPEN_END = 20  # how far below the lowest random rate the second stage may look


@dataclass(frozen=True)
class Trials:
    """Models that differ in their dropout rate, with their losses on validation data."""

    models: tuple[Model, ...]
    scores: NDArray[np.float64]  # (model,)

    def __add__(self, other: "Trials") -> "Trials":
        return Trials(self.models + other.models, np.concatenate([self.scores, other.scores]))

    @property
    def best(self) -> Model:
        return self.models[np.argmin(self.scores)]


def random_rates(settings: DropoutSettings, seed: int) -> list[float]:
    """The first stage's rates, ascending."""
    return sorted(np.random.default_rng(seed).uniform(0, settings.max_rate, settings.n_rates))


def narrowed_rates(first: Trials, settings: DropoutSettings) -> list[float]:
    """The second stage's rates: log-spaced between the neighbours of the first stage's best."""
    rates, best = [model.dropout for model in first.models], first.best.dropout
    low = max((rate for rate in rates if rate < best), default=best / _OPEN_END)
    high = min((rate for rate in rates if rate > best), default=settings.max_rate)
    return np.geomspace(low, high, settings.n_rates + 2)[1:-1].tolist()


def score_models(
    models: Sequence[Model],
    validation: Samples,
    score: Score,
    *,
    passes: int,
    seed: int,
    device: str = "auto",
) -> Trials:
    posteriors = (predict(model, validation.features, passes=passes, seed=seed) for model in models)
    return Trials(tuple(models), np.array([score(each, validation.labels) for each in posteriors]))
