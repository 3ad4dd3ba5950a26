"""Training targets."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import CLASSES

SOFT_TRUE, SOFT_FALSE = 2 / 3, 1 / 6


def draw_targets(
    labels: NDArray[np.int64], soft_label_std: float | None, rng: np.random.Generator
) -> NDArray[np.float32]:
    """(sample, class) target probabilities: one-hot, or soft and drawn anew at each call."""
    one_hot = np.eye(len(CLASSES), dtype=np.float32).take(labels, axis=0)
    if soft_label_std is None:
        return one_hot
    scatter = soft_label_std * rng.standard_normal(one_hot.shape, np.float32)
    targets = (SOFT_FALSE + (SOFT_TRUE - SOFT_FALSE) * one_hot + scatter).clip(min=0)
    return (targets / np.einsum("sc->s", targets)[:, None]).astype(np.float32)
