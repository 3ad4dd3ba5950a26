"""Whether a model's probabilities mean what they say, and how its dropout rate was chosen."""

import numpy as np
from matplotlib.figure import Figure

from triflare.classify.network import predict
from triflare.core.candidates import CLASSES
from triflare.report.picture import CLASS_COLOURS
from triflare.train.dropout_search import ScoredModels
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import DropoutSettings

_EDGES = np.linspace(0, 1, 11)
_FEWEST_IN_BIN = 10


def reliability_figure(scored: ScoredModels, test: LabelledFeatures, seed: int) -> Figure:
    """The dropout search on validation data, and the best model's reliability on test data."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    search, reliability = figure.subplots(1, 2)
    search.semilogx([model.dropout for model in scored.models], scored.losses, "o", color="0.3")
    search.axvline(scored.best.dropout, color="0.6", ls="--")
    search.set(xlabel="dropout rate", ylabel="validation log loss")
    search.set_title(f"Best rate {scored.best.dropout:.3f}")

    posteriors = predict(scored.best, test.features, passes=DropoutSettings().passes, seed=seed)
    stated = posteriors.mean(axis=1)
    for label, name in enumerate(CLASSES):
        bins = np.digitize(stated[:, label], _EDGES[1:-1])
        counts = np.bincount(bins)
        full = counts >= _FEWEST_IN_BIN
        said, true = (
            np.bincount(bins, values)[full] / counts[full]
            for values in (stated[:, label], test.labels == label)
        )
        error = np.sqrt(true * (1 - true) / counts[full])
        reliability.errorbar(said, true, error, fmt="o-", color=CLASS_COLOURS[name], label=name)
    reliability.plot([0, 1], [0, 1], color="0.6", ls="--")
    reliability.set(xlabel="stated probability", ylabel="share that is true")
    accuracy = np.mean(stated.argmax(axis=1) == test.labels)
    reliability.set_title(f"{len(test.labels)} test events, {accuracy:.1%} labelled rightly")
    reliability.legend()
    return figure
