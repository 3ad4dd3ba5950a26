"""Train the default search's model, choosing its dropout rate with the dropout search."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from triflare.classify.features import FEATURES
from triflare.core.candidates import CLASSES
from triflare.train.dropout_search import ScoredModels, search_dropout
from triflare.train.examples import Examples
from triflare.train.metrics import log_loss
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import DropoutSettings, RetrainSettings, TrainSettings


@dataclass(frozen=True)
class Split:
    training: Examples
    validation: Examples
    test: Examples


def split_examples(examples: Examples) -> Split:
    """80, 10 and 10% of the scenes."""
    part = np.maximum(examples.scene % 10 - 7, 0)
    return Split(*(examples.select(part == index) for index in range(3)))


def choose_lessons(examples: Examples) -> LabelledFeatures:
    """Rows of the image search are dear to make, and few, so each is shown twice.

    Rows whose class contradicts all that was measured of them are not shown: a pulse that was taken
    for near or moving, and a fault that shows only as one placed steady source that brightens.
    """
    samples, column = examples.labelled, examples.column
    is_variation = (column("from_field") > 0) & (column("rise") < np.log(1 / 3))
    is_variation &= np.maximum(column("all_rises_alike"), column("others_rise_alike")) < 0.3
    contradicts = np.where(
        samples.labels == CLASSES.index("transient"),
        column("not_a_source") > 0,
        is_variation & (samples.labels == CLASSES.index("rfi")),
    )
    repeats = np.where(column("by_image") > 0, 2, 1) * ~contradicts
    return LabelledFeatures(
        samples.features.repeat(repeats, axis=0), samples.labels.repeat(repeats)
    )


def search_models(
    split: Split,
    settings: RetrainSettings,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: bool = False,
) -> ScoredModels:
    """Both stages of the search, scored by the validation log loss of the Monte Carlo mean."""
    stage = partial(
        search_dropout,
        choose_lessons(split.training),
        split.validation.labelled,
        TrainSettings(epochs=settings.epochs, device=settings.device),
        DropoutSettings(n_rates=settings.n_rates),
        log_loss,
        seed=seed,
        features=FEATURES,
        threads=threads,
        progress=progress,
    )
    first = stage()
    return first + stage(first_stage=first)
