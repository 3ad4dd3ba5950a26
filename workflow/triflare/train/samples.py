"""The labelled samples that a network is trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class LabelledFeatures:
    features: NDArray[np.float32]  # (sample, input)
    labels: NDArray[np.int64]  # (sample,) indices into core.candidates.CLASSES
