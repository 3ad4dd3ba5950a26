"""The kinds of input that a network may take, by the name that a method and a model give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.classify import features
from triflare.classify.findings import Finding
from triflare.closure import paper_features
from triflare.core.visibilities import Setup
from triflare.measure.measurements import Measurement


@dataclass(frozen=True)
class FeatureSet:
    vector: Callable[[Setup, Finding], NDArray[np.float32]]  # (input,)
    knows_steady_sources: bool  # whether changes of those are told from transients


def _paper_vector(_: Setup, finding: Finding) -> NDArray[np.float32]:
    assert isinstance(finding.basis, Measurement)
    return paper_features.feature_vector(finding.basis.closure_products)


FEATURE_SETS = {
    features.FEATURES: FeatureSet(features.feature_vector, knows_steady_sources=True),
    paper_features.FEATURES: FeatureSet(_paper_vector, knows_steady_sources=False),
}
