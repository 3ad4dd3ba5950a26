"""The tables of the paper's three experiments. Mappings are by signal-to-noise ratio."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.closure.paper_features import feature_vector
from triflare.core.candidates import CLASSES
from triflare.paper import classical
from triflare.paper.dataset import Dataset
from triflare.paper.flare import CHANGES_SIGMA, Flares
from triflare.train import metrics
from triflare.train.dropout_search import ScoredModels
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import DropoutSettings

CONFUSION_COLUMNS = [f"{true}_as_{predicted}" for true, predicted in product(CLASSES, CLASSES)]
_RESAMPLES = 4000


def cross_snr_table(
    models: Mapping[int, Model], datasets: Mapping[int, Dataset], seed: int
) -> pd.DataFrame:
    """Each hard-label model on each test set."""
    rows = []
    for train_snr, test_snr in product(models, datasets):
        test = datasets[test_snr].samples("test")
        scores = _scores(test.labels, _classify(models[train_snr], test), seed)
        rows.append(
            {
                "train_snr": train_snr,
                "test_snr": test_snr,
                **scores,
                "epoch": models[train_snr].epoch,
            }
        )
    return pd.DataFrame(rows)


def baseline_table(
    models: Mapping[int, Model], datasets: Mapping[int, Dataset], seed: int
) -> pd.DataFrame:
    """The network beside the classical rule, at its best threshold and at equal false alarms."""
    rows = []
    for snr, dataset in datasets.items():
        test, tuning = dataset.samples("test"), dataset.rows("validation")
        score = classical.transient_score(dataset.products)
        test_score, network = score[dataset.rows("test")], _classify(models[snr], test)
        thresholds = {
            "classical": classical.best_threshold(score[tuning], dataset.truth.label[tuning]),
            "classical_equal_false_alarms": classical.matching_threshold(
                test_score, test.labels, network
            ),
        }
        rows.append({"snr": snr, "method": "network", **_scores(test.labels, network, seed)})
        for method, threshold in thresholds.items():
            scores = _scores(test.labels, classical.apply_rule(test_score, threshold), seed)
            rows.append({"snr": snr, "method": method, **scores, "threshold": threshold})
    return pd.DataFrame(rows)


def dropout_table(
    stages: Mapping[int, Sequence[ScoredModels]],
    datasets: Mapping[int, Dataset],
    settings: DropoutSettings,
    seed: int,
) -> pd.DataFrame:
    """Every rate tried: its scores on validation data, which choose, and on test data."""
    rows = []
    for snr, dataset in datasets.items():
        for stage, scored in enumerate(stages[snr], start=1):
            for model in scored.models:
                row = {"snr": snr, "stage": stage, "dropout": model.dropout}
                row |= _soft_scores(model, dataset.samples("validation"), settings, seed)
                on_test = _soft_scores(model, dataset.samples("test"), settings, seed)
                row |= {f"test_{name}": value for name, value in on_test.items()}
                rows.append(row | {"epoch": model.epoch})
    return pd.DataFrame(rows)


def best_dropout_table(
    models: Mapping[int, Sequence[Model]],
    datasets: Mapping[int, Dataset],
    settings: DropoutSettings,
    seed: int,
) -> pd.DataFrame:
    """The chosen rate beside 0.5, on test data."""
    return pd.DataFrame(
        {"snr": snr, "dropout": model.dropout}
        | _soft_scores(model, dataset.samples("test"), settings, seed)
        for snr, dataset in datasets.items()
        for model in models[snr]
    )


def shark_fin_table(
    flares: Flares, models: Sequence[Model], passes: int, seed: int
) -> pd.DataFrame:
    features = feature_vector(flares.products[:, 1:])
    position, step = np.indices(features.shape[:2]).reshape(2, -1) + [[0], [1]]
    tables = []
    for model in models:
        posteriors = predict(model, np.concatenate(features), passes=passes, seed=seed)
        table = pd.DataFrame({"position": position, "offset_deg": flares.offset_deg[position]})
        table["step"], table["dropout"] = step, model.dropout
        table[[f"p_{name}" for name in CLASSES]] = posteriors.mean(1)
        table[[f"p_{name}_std" for name in CLASSES]] = posteriors.std(1)
        table["change_sigma"], table["sigma"] = np.take(CHANGES_SIGMA, step), flares.sigma
        table["background"] = flares.background
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _classify(model: Model, samples: LabelledFeatures) -> NDArray[np.int64]:
    return predict(model, samples.features, passes=1, seed=0)[:, 0].argmax(1)


def _scores(labels: NDArray, predicted: NDArray, seed: int) -> dict[str, Any]:
    """F1 and MCC with 95% bootstrap intervals, and the confusion matrix's counts."""
    confusion = metrics.confusion_matrix(labels, predicted)
    sizes = confusion.sum(1)
    resampled = np.random.default_rng(seed).multinomial(
        sizes, confusion / sizes[:, None], (_RESAMPLES, len(CLASSES))
    )
    scores = {}
    for score in (metrics.macro_f1, metrics.mcc):
        name = score.__name__
        scores[name] = float(score(confusion))
        scores[f"{name}_lo"], scores[f"{name}_hi"] = np.quantile(score(resampled), [0.025, 0.975])
    return scores | dict(zip(CONFUSION_COLUMNS, confusion.flat, strict=True))


def _soft_scores(
    model: Model, samples: LabelledFeatures, settings: DropoutSettings, seed: int
) -> dict[str, float]:
    posteriors = predict(model, samples.features, passes=settings.passes, seed=seed)
    kl, dice = metrics.soft_label_distances(posteriors, samples.labels, settings.soft_label_std)
    confusion = metrics.confusion_matrix(samples.labels, posteriors.mean(1).argmax(1))
    return {"kl": kl, "dice": dice, "mcc": float(metrics.mcc(confusion))}
