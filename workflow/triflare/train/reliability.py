"""Whether a model's probabilities mean what they say, and how its dropout rate was chosen."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from triflare.core.candidates import CLASSES
from triflare.report.picture import CLASS_COLOURS
from triflare.train.dropout_search import ScoredModels
from triflare.train.samples import LabelledFeatures

_EDGES = np.linspace(0, 1, 11)
_FEWEST_IN_BIN = 10


def reliability_figure(
    scored: ScoredModels, test: LabelledFeatures, stated: NDArray[np.float32]
) -> Figure:
    """The dropout search on validation data, and the reliability of (test, class) `stated`."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    search, reliability = figure.subplots(1, 2)
    search.semilogx([model.dropout for model in scored.models], scored.losses, "o", color="0.3")
    search.axvline(scored.best.dropout, color="0.6", ls="--")
    search.set(xlabel="dropout rate", ylabel="validation log loss")
    search.set_title(f"Best rate {scored.best.dropout:.3f}")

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
