"""How a model does on scenes that it never saw, beside plain cuts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.core.candidates import CLASSES
from triflare.train.examples import Examples, class_of
from triflare.train.metrics import log_loss
from triflare.train.plain_cuts import fit_cuts
from triflare.train.retraining import Split
from triflare.train.settings import DropoutSettings

_DEPTHS = 3, 6
_EDGES = np.linspace(0.1, 0.9, 9)
_TRANSIENT = CLASSES.index("transient")


def state_probabilities(model: Model, examples: Examples, seed: int) -> NDArray[np.float32]:
    """(example, class) as a search gives them."""
    return predict(model, examples.features, passes=DropoutSettings().passes, seed=seed).mean(
        axis=1
    )


def score_table(split: Split, stated: NDArray[np.float32]) -> pd.DataFrame:
    """Of the network, which `stated` that of the test examples, and of trees of cuts."""
    test, labels = split.test, split.test.labelled.labels
    trees = {f"cuts, {depth} deep": fit_cuts(split.training.labelled, depth) for depth in _DEPTHS}
    rivals = {"network": stated} | {name: t.predict(test.features) for name, t in trees.items()}
    by_image = test.column("by_image") > 0
    parts = {"all": by_image | True, "image": by_image, "closure": ~by_image}
    return pd.DataFrame(
        {"rows": part, "classifier": name, **_score(probabilities[chosen], labels[chosen])}
        for part, chosen in parts.items()
        for name, probabilities in rivals.items()
        if chosen.any()
    )


def kind_table(test: Examples, stated: NDArray[np.float32]) -> pd.DataFrame:
    """How many examples of each kind the network put in each class."""
    said = pd.Categorical.from_codes(stated.argmax(axis=1), pd.Index(CLASSES))
    table = pd.crosstab(pd.Series(test.kinds, name="kind"), said, dropna=False).reset_index()
    table.insert(1, "right_class", table["kind"].map(class_of))
    return table.sort_values(["right_class", "kind"])


def _score(stated: NDArray, labels: NDArray[np.int64]) -> dict[str, float]:
    """The calibration error is the mean gap between p_transient and the share that is true, in ten
    bins of p_transient."""
    said, is_transient = stated.argmax(axis=1), labels == _TRANSIENT
    p_transient, passed = stated[:, _TRANSIENT], said == _TRANSIENT
    gaps = np.bincount(np.digitize(p_transient, _EDGES), p_transient - is_transient)
    return {
        "examples": len(labels),
        "accuracy": np.mean(said == labels),
        "transients_kept": np.sum(passed & is_transient) / max(is_transient.sum(), 1),
        "others_rejected": np.sum(~passed & ~is_transient) / max(np.sum(~is_transient), 1),
        "log_loss": log_loss(stated[:, None], labels),
        "calibration_error": np.abs(gaps).sum() / len(labels),
    }
