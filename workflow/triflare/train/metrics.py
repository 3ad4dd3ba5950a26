"""Scores of a classifier."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import CLASSES
from triflare.train.labels import draw_targets

PROBABILITY_EDGES = np.linspace(0, 1, 201)
_LABEL_DRAWS = 100_000


def confusion_matrix(labels: NDArray, predicted: NDArray) -> NDArray[np.int64]:
    """Counts (true class, predicted class)."""
    n = len(CLASSES)
    return np.bincount(labels * n + predicted, minlength=n * n).reshape(n, n)


def macro_f1(confusion: NDArray) -> NDArray[np.float64]:
    """The classes' mean F1 score, of (..., true class, predicted class) counts."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    return np.mean(2 * hits / np.maximum(confusion.sum(-1) + confusion.sum(-2), 1), axis=-1)


def mcc(confusion: NDArray) -> NDArray[np.float64]:
    """Matthews's correlation of (..., true class, predicted class) counts; 0 if undefined."""
    true, predicted = confusion.sum(-1, dtype=float), confusion.sum(-2, dtype=float)
    total = true.sum(-1)
    covariance = np.trace(confusion, axis1=-2, axis2=-1) * total - (true * predicted).sum(-1)
    variances = (total**2 - (true**2).sum(-1)) * (total**2 - (predicted**2).sum(-1))
    return covariance / np.sqrt(np.maximum(variances, 1))


def log_loss(posteriors: NDArray, labels: NDArray) -> float:
    """Cross-entropy, in nats, of the mean over passes of (sample, pass, class) probabilities."""
    of_truth = posteriors.mean(1, dtype=float)[np.arange(len(labels)), labels]
    return float(-np.log(of_truth.clip(min=1e-12)).mean())


def class_histograms(probabilities: NDArray, labels: NDArray) -> NDArray[np.float64]:
    """(true class, output class, bin) shares of (sample, pass, class) probabilities."""
    n_classes, n_bins = len(CLASSES), len(PROBABILITY_EDGES) - 1
    bins = np.minimum((probabilities * n_bins).astype(int), n_bins - 1)
    cells = (labels[:, None, None] * n_classes + np.arange(n_classes)) * n_bins + bins
    counts = np.bincount(cells.ravel(), minlength=n_classes**2 * n_bins)
    return counts.reshape(n_classes, n_classes, n_bins) / counts.sum()


def soft_label_histograms(labels: NDArray, soft_label_std: float) -> NDArray[np.float64]:
    """What `class_histograms` gives for the soft labels themselves."""
    repeated = np.tile(labels, -(-_LABEL_DRAWS // len(labels)))
    targets = draw_targets(repeated, soft_label_std, np.random.default_rng(0))
    return class_histograms(targets[:, None], repeated)


def soft_label_distances(
    posteriors: NDArray, labels: NDArray, soft_label_std: float
) -> tuple[float, float]:
    """How far the spread of (sample, pass, class) probabilities is from that of the soft labels.

    First KL(labels || posteriors) in nats, with all classes laid over each other as one curve;
    then the Dice distance, which keeps the classes apart.
    """
    truth, found = (
        soft_label_histograms(labels, soft_label_std),
        class_histograms(posteriors, labels),
    )
    p, q = truth.sum((0, 1)), found.sum((0, 1)).clip(min=1e-6)  # an empty bin stays finite
    kl = np.sum(p[p > 0] * np.log(p[p > 0] / q[p > 0]))
    return float(kl), float(1 - 2 * np.sum(truth * found) / np.sum(truth**2 + found**2))
